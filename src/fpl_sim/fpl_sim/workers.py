"""Running many simulated episodes on every core."""

import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from typing import Any, TypeVar

from fpl_core.cell.robot import RobotConfig
from fpl_core.progress import track
from fpl_sim.world import World

Job = TypeVar("Job")
Result = TypeVar("Result")
JOBS_PER_WORKER = 16
"""Fewer do not repay a process's start-up."""

_work: Callable[[Any], Any]


def _end_with_parent() -> None:
    """After a kill, a worker would otherwise wait for jobs for ever."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _start_worker(robot: RobotConfig, work: Callable[[World, Any], Any]) -> None:
    global _work
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_end_with_parent, daemon=True).start()
    os.environ["OMP_NUM_THREADS"] = "1"
    if torch := sys.modules.get("torch"):  # The caller's script may have imported it, before that could count.
        torch.set_num_threads(1)
    _work = partial(work, World(robot))


def _run(job: Any) -> Any:
    return _work(job)


def in_worlds(
    robot: RobotConfig, work: Callable[[World, Job], Result], jobs: Sequence[Job], description: str
) -> list[Result]:
    """`work` for each job, in order, in processes that have a world each."""
    workers = min(len(os.sched_getaffinity(0)), len(jobs) // JOBS_PER_WORKER + 1, 8)
    pool = ProcessPoolExecutor(workers, multiprocessing.get_context("spawn"), _start_worker, (robot, work))
    try:
        # Workers inherit this, so that a Ctrl-C during their imports is left to this process too.
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
        try:
            results = pool.map(_run, jobs)
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)
        return list(track(results, description, len(jobs)))
    finally:
        pool.shutdown(cancel_futures=True)
