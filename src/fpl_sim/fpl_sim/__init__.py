"""A MuJoCo Franka with a task, scripted demonstrators and an oracle judge."""

import ctypes
import os
from importlib.util import find_spec
from pathlib import Path

# MuJoCo reads these when it is first imported. Software rendering needs no screen or GPU, and
# pictures this small are drawn faster on one thread.
os.environ.setdefault("MUJOCO_GL", "osmesa")
os.environ.setdefault("LP_NUM_THREADS", "0")

# The renderer puts its LLVM's symbols before everyone's. Triton, which comes with torch's CUDA builds, has an LLVM
# of its own, and crashes the process if it is loaded second.
if (_triton := find_spec("triton")) and _triton.origin:
    ctypes.CDLL(str(Path(_triton.origin).parent / "_C" / "libtriton.so"))
