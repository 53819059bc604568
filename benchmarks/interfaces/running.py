"""Running `fpl` on a terminal of its own, to see what it costs, how long it is silent, and what a kill does to it."""

import gc
import importlib
import os
import pkgutil
import pty
import re
import resource
import select
import signal
import sys
import time
import traceback
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from multiprocessing import RawValue
from pathlib import Path
from typing import Any

from fpl_bringup.cli.main import INTERRUPTED_STATUS, main

PATIENCE_S = 300.0
PACKAGES = ("fpl_core", "fpl_learn", "fpl_annotation", "fpl_reward", "fpl_policy", "fpl_sim", "fpl_bringup")


@dataclass(frozen=True, slots=True)
class Cost:
    cpu_s: float
    clock_s: float
    memory_mb: float


@dataclass(frozen=True, slots=True)
class Outcome:
    status: int
    output: str
    cost: Cost
    silence_s: float
    """The longest time for which the terminal got nothing."""


def load_libraries() -> None:
    """Do once what each command would do as it starts, so that a fork of this process does only the job."""
    for package in PACKAGES:
        for module in pkgutil.walk_packages(importlib.import_module(package).__path__, f"{package}."):
            if not re.search(r"\.(nodes|launching)\b", module.name):
                importlib.import_module(module.name)
    for library in ("torch._dynamo", "torch.utils.tensorboard", "rich.progress", "matplotlib.backends.backend_agg"):
        importlib.import_module(library)
    from fpl_core.bags.messages import stock_types
    from fpl_learn.sentences import embed_sentence

    stock_types()
    embed_sentence("warm")
    gc.freeze()


def memory_mb(process: int | str, field: str) -> float:
    return int(Path(f"/proc/{process}/status").read_text().partition(f"{field}:")[2].split()[0]) / 1024


def peak_mb(process: int | str) -> float:
    """Without the libraries' code, which would hide the data."""
    return memory_mb(process, "VmHWM") - memory_mb(process, "RssFile")


def run(
    words: Sequence[object], cold: bool = False, prepare: Callable[[], None] = lambda: None, **ending: Any
) -> Outcome:
    """`fpl` in a fork, which first calls `prepare`, or if `cold` in a new interpreter."""

    def as_fpl() -> int:
        sys.argv = ["fpl", *map(str, words)]
        if cold:
            os.execv(sys.executable, [sys.executable, "-m", "fpl_bringup.cli.main", *sys.argv[1:]])
        prepare()
        try:
            main()
        except SystemExit as end:
            return int(end.code or 0)
        return 0

    return forked(as_fpl, **ending)


def forked(job: Callable[[], int], until: str | None = None, signal_after: tuple[float, int] | None = None) -> Outcome:
    """`job` gives the exit status. Ctrl-C follows the text `until`."""
    used_mb, started = RawValue("d", 0.0), time.perf_counter()
    # A Ctrl-C must not land in Python's own after-fork work, which is no part of the command.
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    child, terminal = pty.fork()
    if not child:
        status = 1
        try:
            os.environ["TERM"] = "xterm"
            inherited = sys.stdin, sys.stdout, sys.stderr  # Collecting these would close the descriptors.
            sys.stdin, sys.stdout, sys.stderr = (
                os.fdopen(number, "rww"[number], 1) for number in range(len(inherited))
            )
            signal.signal(signal.SIGINT, signal.default_int_handler)
            signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGINT])
            before = peak_mb("self")
            status = job()
            used_mb.value = peak_mb("self") - before
        except KeyboardInterrupt:  # It came just before or after the command.
            status = INTERRUPTED_STATUS
        except BaseException:
            traceback.print_exc()
        finally:
            os._exit(status)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGINT])
    output, silence_s, ready = _watch(child, terminal, until, signal_after or (PATIENCE_S, signal.SIGKILL))
    with suppress(ProcessLookupError):
        os.killpg(child, signal.SIGKILL)  # Whatever it left behind.
    _, status, usage = os.wait4(child, 0)
    os.close(terminal)
    cost = Cost(usage.ru_utime + usage.ru_stime, (ready or time.perf_counter()) - started, used_mb.value)
    return Outcome(os.waitstatus_to_exitcode(status), output, cost, silence_s)


def _watch(child: int, terminal: int, until: str | None, ending: tuple[float, int]) -> tuple[str, float, float | None]:
    output, silence, ready = b"", 0.0, None
    heard = time.perf_counter()
    deadline, number = heard + ending[0], ending[1]
    while True:
        if not select.select([terminal], [], [], max(0.0, deadline - time.perf_counter()))[0]:
            with suppress(ProcessLookupError):
                os.killpg(child, number)
            deadline, number = time.perf_counter() + PATIENCE_S, signal.SIGKILL
            continue
        data = b""
        with suppress(OSError):  # This is how a terminal says that everyone has closed it.
            data = os.read(terminal, 1 << 16)
        if not ready:
            silence, heard = max(silence, time.perf_counter() - heard), time.perf_counter()
        if not data:
            os.waitid(os.P_PID, child, os.WEXITED | os.WNOWAIT)
            return output.decode(errors="replace"), silence, ready
        output += data
        if until and not ready and until.encode() in output:
            ready, deadline, number = heard, heard + 0.3, signal.SIGINT


def cap(more_mb: int, cpu_s: int) -> None:
    """Let this process have only so much more memory, and so much time."""
    limit = int(memory_mb("self", "VmSize") + more_mb) << 20
    resource.setrlimit(resource.RLIMIT_AS, (limit, limit))
    resource.setrlimit(resource.RLIMIT_CPU, (cpu_s, cpu_s))


def cost_to(process: int, action: Callable[[], object]) -> Cost:
    """What `action` costs a server."""
    cpu_clock = (~process << 3) | 2  # As clock_getcpuclockid(3) gives it.
    before = time.clock_gettime(cpu_clock), time.perf_counter(), peak_mb(process)
    action()
    after = time.clock_gettime(cpu_clock), time.perf_counter(), peak_mb(process)
    return Cost(*(max(0.0, end - start) for start, end in zip(before, after, strict=True)))
