"""What a card says of a demonstration model."""

from typing import Literal

from fpl_reward.config import BackboneConfig


class DemonstrationConfig(BackboneConfig):
    kind: Literal["demonstration"] = "demonstration"
