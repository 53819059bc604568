"""What is stored beside a reward model's weights."""

from typing import Annotated, Literal

from pydantic import Field, PositiveFloat

from fpl_core.axes import Axis, AxisScale
from fpl_core.documents import Document
from fpl_core.episode import EpisodeInfo
from fpl_core.store.models import Card
from fpl_reward.config import COMPACT as COMPACT
from fpl_reward.config import BackboneConfig
from fpl_reward.demonstration.config import DemonstrationConfig
from fpl_reward.progress.config import ProgressConfig

DEFAULT_BACKBONE = "Qwen/Qwen3-VL-4B-Instruct"
ENOUGH_PAIRS = 30
Layout = Literal["shared", "per-axis"]
Inputs = Literal["both", "pixels", "state"]


class CompactConfig(BackboneConfig):
    kind: Literal["compact"] = "compact"
    period_s: PositiveFloat = 0.2
    image_size: int = Field(64, ge=16, le=512, multiple_of=4)
    arm: bool
    state_names: tuple[str, ...] = ()

    def can_read(self, episode: EpisodeInfo) -> bool:
        named = {*self.cameras, *self.state_names} & {*episode.cameras, *episode.state_names}
        return bool(named or (self.arm and episode.joint_names))


class VlmConfig(BackboneConfig):
    kind: Literal["vlm"] = "vlm"
    base: str
    period_s: PositiveFloat = 2 / 3
    image_size: int = Field(128, ge=32, le=1024)
    layout: Layout
    window: int = Field(96, ge=2, le=256)
    """Steps that are read as one sequence. A longer episode is read in several, which overlap by a step."""
    bf16: bool = False


class Accuracy(Document):
    """On judgements that named a winner, between episodes that training never saw."""

    pairs: int
    accuracy: float
    interval: tuple[float, float]
    duration_alone: float
    """What the better of "the shorter wins" and "the longer wins" scores on the same pairs."""

    @property
    def at_chance(self) -> bool:
        """With few pairs the interval takes in 0.5 for a good axis too, so only the accuracy itself can tell."""
        return (self.interval[0] if self.pairs >= ENOUGH_PAIRS else self.accuracy) <= 0.5


class RewardAxis(Axis):
    scale: AxisScale
    judgements: int
    held_out: Accuracy | None
    warnings: tuple[str, ...] = ()
    """What was wrong with its judgements."""


class RewardCard(Card):
    role: Literal["reward"] = "reward"
    kind: Literal["preference", "progress", "demonstration"] = "preference"
    backbone: Annotated[CompactConfig | VlmConfig | ProgressConfig | DemonstrationConfig, Field(discriminator="kind")]
    axes: tuple[RewardAxis, ...]
    episodes: tuple[str, ...]
    """Those over which each axis's scale was measured."""
    trained_on: tuple[str, ...]
    """The recordings whose judgements it learned from."""
    training: dict[str, float | int]
    labels: str | None = None
    """Where the training labels came from, if not from judges."""

    def to_json(self) -> dict[str, object]:
        """Without the long lists of episodes."""
        return self.model_dump(mode="json", exclude={"episodes", "trained_on"})
