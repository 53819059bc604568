"""What is stored beside a policy's weights."""

from typing import Literal

from pydantic import Field, JsonValue

from fpl_core.actions import EXECUTED_STEPS, ActionSpace
from fpl_core.documents import Document
from fpl_core.interfaces import PolicySpec
from fpl_core.profiles import MAX_GUIDANCE, PolicyAxis
from fpl_core.store.models import Card
from fpl_policy.fb.config import FbConfig
from fpl_policy.normalisation import Statistics

Tuning = Literal["full", "lora", "expert"]
COMPACT_LOOK_EVERY = 4
"""Hurried beyond its demonstrations, the compact policy strays in the second half of DROID's 8 ticks."""


class CompactConfig(Document):
    kind: Literal["compact"] = "compact"
    image_size: int = Field(64, ge=16, le=512, multiple_of=4)
    horizon: int = 16
    guidance: float = Field(1.5, ge=0, le=MAX_GUIDANCE)
    """How far past its answer with every axis open the policy leans towards the targets, unless told."""
    width: int = 256
    tasks: tuple[str, ...]


class Pi05Config(Document):
    kind: Literal["pi05"] = "pi05"
    image_size: int
    horizon: int
    guidance: float = Field(1.0, ge=0, le=MAX_GUIDANCE)
    base: str
    from_scratch: bool
    """It did not start from pretrained weights, so it is good for tests in the simulator only."""
    tuning: Tuning
    augmented: bool
    statistics: Statistics


class RewardSource(Document):
    name: str
    sha256: str
    axes: tuple[str, ...]
    """The slugs of those that it scored."""


class Response(Document):
    """How far actions move (root mean square, in standard deviations of the training actions)."""

    to_target: float
    """Between an axis's 10th and 90th percentile, at the same noise."""
    to_noise: float
    """Between two draws of noise, at the same target."""

    @property
    def ratio(self) -> float:
        return self.to_target / max(self.to_noise, 1e-6)


class PolicyCard(Card):
    role: Literal["policy"] = "policy"
    model: CompactConfig | Pi05Config | FbConfig = Field(discriminator="kind")
    axes: tuple[PolicyAxis, ...]
    rewards: tuple[RewardSource, ...]
    cameras: tuple[str, ...]
    action_space: ActionSpace
    simulated: bool
    training: dict[str, JsonValue]
    steering: dict[str, Response] = {}
    """The steering check, by axis."""

    @property
    def look_every(self) -> int:
        return COMPACT_LOOK_EVERY if self.model.kind == "compact" else EXECUTED_STEPS

    @property
    def spec(self) -> PolicySpec:
        return PolicySpec(**{field: getattr(self, field) for field in PolicySpec.model_fields})
