"""The one training loop. Accelerate runs it on a CPU, one GPU, or several under torchrun."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from accelerate import Accelerator
from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt

from fpl_core.documents import Document, parse
from fpl_core.errors import UserError
from fpl_core.progress import track

WARM_UP_SHARE = 0.05


class Schedule(Document):
    steps: PositiveInt
    batch_size: PositiveInt
    learning_rate: PositiveFloat
    weight_decay: NonNegativeFloat = 1e-4
    seed: int = 0

    def changed(self, **changes: float | None) -> "Schedule":
        """None leaves a value as it is."""
        given = {name: value for name, value in changes.items() if value is not None}
        return parse(Schedule, self.model_dump() | given, "Training")

    def rate_factor(self, step: int) -> float:
        """A linear warm-up, then a cosine to zero."""
        warm_up = max(1.0, WARM_UP_SHARE * self.steps)
        return min(1.0, (step + 1) / warm_up) * (1 + math.cos(math.pi * step / self.steps)) / 2


def best_device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def fit(
    objective: torch.nn.Module,
    draw_batch: Callable[[np.random.Generator], Any],
    schedule: Schedule,
    description: str,
) -> list[float]:
    """Minimise `objective(batch)` in place, and return each step's loss.

    A step's randomness depends only on the seed and the step's number.
    """
    accelerator = Accelerator(mixed_precision="bf16" if torch.cuda.is_available() else "no")
    objective.to(accelerator.device).train()
    parameters = [parameter for parameter in objective.parameters() if parameter.requires_grad]
    optimiser = torch.optim.AdamW(
        parameters, schedule.learning_rate, betas=(0.9, 0.95), weight_decay=schedule.weight_decay, fused=True
    )
    prepared = accelerator.prepare(objective)
    device = accelerator.device
    generator = torch.cuda.default_generators[device.index or 0] if device.type == "cuda" else torch.default_generator
    losses = []
    for step in track(range(schedule.steps), description):
        rng = np.random.default_rng([schedule.seed, step, accelerator.process_index])
        generator.manual_seed(int(rng.integers(2**63)))
        for group in optimiser.param_groups:
            group["lr"] = schedule.learning_rate * schedule.rate_factor(step)
        loss = prepared(draw_batch(rng))
        accelerator.backward(loss)
        torch.nn.utils.clip_grad_norm_(parameters, 1.0, foreach=True)
        optimiser.step()
        optimiser.zero_grad()
        losses.append(loss.item())
        if not math.isfinite(losses[-1]):
            raise UserError(f"Training diverged at step {step}, so nothing was saved. Lower the learning rate.")
    objective.eval()
    return losses
