"""From a stored card and weights back to a progress model."""

from pathlib import Path

from fpl_reward.backbone import Backbone
from fpl_reward.progress.config import ProgressConfig


def load_progress(config: ProgressConfig, folder: Path) -> Backbone:
    raise NotImplementedError
