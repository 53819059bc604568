"""Everything that decides what a training run computes."""

import math
from collections.abc import Callable
from typing import Any

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt, model_serializer

from fpl_core.documents import Document, parse

WARM_UP_SHARE = 0.05


class Schedule(Document):
    steps: PositiveInt
    batch_size: PositiveInt
    accumulate: PositiveInt = 1
    """Batches per step. Processes share them out, so it is rounded up to a multiple of their number."""
    learning_rate: PositiveFloat
    warm_up_steps: NonNegativeInt | None = None
    """Default: a twentieth of the steps."""
    final_rate_share: float = Field(0.0, ge=0, le=1)
    """Of `learning_rate`. At 1 the rate stays constant after the warm-up."""
    weight_decay: NonNegativeFloat = 1e-4
    beta1: float = Field(0.9, ge=0, lt=1)
    beta2: float = Field(0.95, ge=0, lt=1)
    epsilon: PositiveFloat = 1e-8
    ema_decay: float = Field(0.0, ge=0, lt=1)
    """Above 0, the result is a moving average of the weights."""
    bf16: bool | None = None
    """Compute in bfloat16, while the trained weights stay float32. Default: on a GPU."""
    seed: int = 0

    @model_serializer(mode="wrap")
    def _numbers_only(self, dump: Callable[["Schedule"], dict[str, Any]]) -> dict[str, Any]:
        return {name: value for name, value in dump(self).items() if value is not None}

    def changed(self, **changes: float | None) -> "Schedule":
        """None leaves a value as it is."""
        given = {name: value for name, value in changes.items() if value is not None}
        return parse(Schedule, self.model_dump() | given, "Training")

    def rate_factor(self, step: int) -> float:
        """A linear warm-up, then a cosine down to `final_rate_share`."""
        warm_up = WARM_UP_SHARE * self.steps if self.warm_up_steps is None else self.warm_up_steps
        cosine = (1 + math.cos(math.pi * step / self.steps)) / 2
        return min(1.0, (step + 1) / max(1, warm_up)) * (cosine + self.final_rate_share * (1 - cosine))
