"""From a stored card and weights back to a demonstration model. It is so small that it stays on the CPU."""

from pathlib import Path

from fpl_learn.weights import load_weights
from fpl_reward.demonstration.backbone import DemonstrationBackbone
from fpl_reward.demonstration.config import DemonstrationConfig
from fpl_reward.demonstration.learning import new_network


def load_demonstration(config: DemonstrationConfig, folder: Path) -> DemonstrationBackbone:
    backbone = DemonstrationBackbone(config, new_network(config))
    load_weights(backbone, folder)
    backbone.finish()
    return backbone.eval()
