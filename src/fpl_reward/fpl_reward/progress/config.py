"""What a card says of a progress model."""

from typing import Literal

from fpl_reward.config import BackboneConfig


class ProgressConfig(BackboneConfig):
    kind: Literal["progress"] = "progress"
