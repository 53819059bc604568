"""What is stored beside a policy's weights."""

from typing import Literal

from pydantic import Field

from fpl_core.actions import ActionSpace
from fpl_core.documents import Document
from fpl_core.interfaces import PolicySpec
from fpl_core.profiles import PolicyAxis
from fpl_core.store.models import Card


class CompactConfig(Document):
    kind: Literal["compact"] = "compact"
    image_size: int = Field(64, ge=16, le=512, multiple_of=4)
    horizon: int = 16
    width: int = 256
    tasks: tuple[str, ...]


class RewardSource(Document):
    name: str
    sha256: str


class PolicyCard(Card):
    role: Literal["policy"] = "policy"
    model: CompactConfig
    axes: tuple[PolicyAxis, ...]
    reward: RewardSource | None
    cameras: tuple[str, ...]
    action_space: ActionSpace
    simulated: bool
    training: dict[str, float | int]

    @property
    def spec(self) -> PolicySpec:
        return PolicySpec(**{field: getattr(self, field) for field in PolicySpec.model_fields})
