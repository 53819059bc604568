"""The one training loop. Accelerate runs it on a CPU, one GPU, or several under torchrun."""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch

from fpl_core.errors import UserError
from fpl_core.progress import note, track
from fpl_learn.checkpoints import TrainingState
from fpl_learn.prefetch import prefetched
from fpl_learn.processes import accelerator, is_main, my_share, process_count
from fpl_learn.schedule import Schedule
from fpl_learn.sharding import sharded

__all__ = ["Losses", "Run", "Schedule", "best_device", "fit"]
LOGGED_POINTS = 1000


@dataclass(frozen=True, slots=True)
class Run:
    """How a schedule is carried out. None of it changes the result."""

    folder: Path | None = None
    """For TensorBoard's logs and the checkpoint. A run resumes from a checkpoint that it finds there."""
    save_every_s: float = 600.0
    shard: bool = False
    """Under torchrun, use FSDP and not DDP."""
    prefetch: int | None = None
    """Batches that a thread draws ahead. Default: 4 on a GPU; none on a CPU, whose cores are busy already."""


class Losses(list[float]):
    """Each step's loss, over all processes."""

    waiting_share = 0.0
    """The part of the time that went on waiting for batches."""


def best_device() -> torch.device:
    if process_count() > 1:
        return accelerator().device
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def fit(
    objective: torch.nn.Module,
    draw_batch: Callable[[np.random.Generator], Any],
    schedule: Schedule,
    description: str,
    run: Run = Run(),
) -> Losses:
    """Minimise `objective(batch)` in place. `draw_batch` may use no randomness but what it is given.

    A batch's randomness depends only on the seed, its step and its place in the step. So a resumed
    run, and one that is spread over processes, compute what one unbroken process would.
    """
    objective.to(best_device()).train()
    with ExitStack() as stack:
        prepared = objective
        if process_count() > 1:
            prepared = stack.enter_context(sharded(objective)) if run.shard else accelerator().prepare(objective)
        state, log = TrainingState(objective, schedule), None
        if run.folder:
            run.folder.mkdir(parents=True, exist_ok=True)
            state.resume(run.folder)
            if is_main():
                log = stack.enter_context(_open_log(run.folder, len(state.losses)))
        steps = range(len(state.losses), schedule.steps)
        batches = stack.enter_context(closing(_Batches(draw_batch, schedule, steps, run.prefetch)))
        saved_at = time.monotonic()
        for step in track(steps, description) if is_main() else steps:
            loss, due = _agree(_backward(prepared, batches, schedule), time.monotonic() - saved_at >= run.save_every_s)
            if not math.isfinite(loss):
                raise UserError(f"Training diverged at step {step}, so nothing was saved. Lower the learning rate.")
            if log and step % math.ceil(schedule.steps / LOGGED_POINTS) == 0:
                for name, value in {"loss": loss, "rate": state.rate, "waiting_share": batches.waiting_share}.items():
                    log.add_scalar(name, value, step)
            state.step(loss)
            if run.folder and due:
                state.save(run.folder)
                saved_at = time.monotonic()
        state.finish()
    objective.eval()
    losses = Losses(state.losses)
    losses.waiting_share = batches.waiting_share
    return losses


class _Batches:
    """This process's batches, each with a seed for the model's own randomness."""

    def __init__(
        self, draw_batch: Callable[[np.random.Generator], Any], schedule: Schedule, steps: range, ahead: int | None
    ) -> None:
        def draw(key: list[int]) -> tuple[int, Any]:
            rng = np.random.default_rng(key)
            return int(rng.integers(2**63)), draw_batch(rng)

        self.per_step = math.ceil(schedule.accumulate / process_count())
        places = my_share(range(self.per_step * process_count()))
        keys = ([schedule.seed, step, place] for step in steps for place in places)
        self._drawn = prefetched(draw, keys, 4 * torch.cuda.is_available() if ahead is None else ahead)
        self._started, self._waited = time.perf_counter(), 0.0

    def of_a_step(self) -> Iterator[tuple[int, Any]]:
        for _ in range(self.per_step):
            asked = time.perf_counter()
            drawn = next(self._drawn)
            self._waited += time.perf_counter() - asked
            yield drawn

    @property
    def waiting_share(self) -> float:
        return self._waited / (time.perf_counter() - self._started)

    def close(self) -> None:
        self._drawn.close()


def _backward(prepared: Any, batches: _Batches, schedule: Schedule) -> float:
    """Accumulate one step's gradients, and return its mean loss."""
    gpu = torch.cuda.is_available()
    generator = torch.cuda.default_generators[torch.cuda.current_device()] if gpu else torch.default_generator
    bf16 = gpu if schedule.bf16 is None else schedule.bf16
    total = 0.0
    for number, (seed, batch) in enumerate(batches.of_a_step(), start=1):
        generator.manual_seed(seed)
        # DDP need exchange gradients only after a step's last batch.
        with prepared.no_sync() if number < batches.per_step and hasattr(prepared, "no_sync") else nullcontext():
            with torch.autocast("cuda" if gpu else "cpu", torch.bfloat16) if bf16 else nullcontext():
                loss = prepared(batch) / batches.per_step
            loss.backward()
        total += loss.item()
    return total


def _agree(loss: float, save_now: bool) -> tuple[float, bool]:
    """The mean loss of all processes, and whether any of their clocks says to save."""
    if process_count() == 1:
        return loss, save_now
    sums = torch.tensor([loss, save_now], dtype=torch.float64, device=best_device())
    torch.distributed.all_reduce(sums)
    return sums[0].item() / process_count(), bool(sums[1])


def _open_log(folder: Path, first_step: int) -> Any:
    from torch.utils.tensorboard import SummaryWriter

    if first_step:
        note(f"Resuming at step {first_step}, from {folder}.")
    return SummaryWriter(str(folder), purge_step=first_step)
