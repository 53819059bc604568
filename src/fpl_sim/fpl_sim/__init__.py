"""A MuJoCo Franka with a task, scripted demonstrators and an oracle judge."""

import os

# MuJoCo reads these when it is first imported. Software rendering needs no screen or GPU, and
# pictures this small are drawn faster on one thread.
os.environ.setdefault("MUJOCO_GL", "osmesa")
os.environ.setdefault("LP_NUM_THREADS", "0")
