"""From a stored card and weights back to a progress model."""

from pathlib import Path

from fpl_learn.training import best_device
from fpl_learn.weights import load_weights
from fpl_reward.config import COMPACT
from fpl_reward.progress.compact import CompactProgress
from fpl_reward.progress.config import ProgressConfig
from fpl_reward.progress.model import ProgressModel


def load_progress(config: ProgressConfig, folder: Path) -> ProgressModel:
    model: ProgressModel
    if config.base == COMPACT:
        load_weights(model := CompactProgress(config), folder)
    else:
        from fpl_reward.progress.vlm import VlmProgress

        model = VlmProgress(config, str(folder))
    return model.requires_grad_(False).to(best_device()).eval()
