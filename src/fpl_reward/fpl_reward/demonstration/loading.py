"""From a stored card and weights back to a demonstration model."""

from pathlib import Path

from fpl_reward.backbone import Backbone
from fpl_reward.demonstration.config import DemonstrationConfig


def load_demonstration(config: DemonstrationConfig, folder: Path) -> Backbone:
    raise NotImplementedError
