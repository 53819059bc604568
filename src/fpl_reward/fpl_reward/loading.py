"""From a stored card and weights back to a backbone."""

from pathlib import Path

from fpl_learn.training import best_device
from fpl_learn.weights import load_weights
from fpl_reward.backbone import Backbone, RewardModel
from fpl_reward.card import RewardCard
from fpl_reward.compact import CompactBackbone


def load_backbone(card: RewardCard, folder: Path) -> RewardModel:
    if card.backbone.kind == "progress":
        from fpl_reward.progress.loading import load_progress

        return load_progress(card.backbone, folder)
    if card.backbone.kind == "demonstration":
        from fpl_reward.demonstration.loading import load_demonstration

        return load_demonstration(card.backbone, folder)
    backbone: Backbone
    if card.backbone.kind == "compact":
        backbone = CompactBackbone(card.backbone)
    else:
        from fpl_reward.vlm.loading import blank_vlm

        backbone = blank_vlm(card.backbone, folder)
    load_weights(backbone, folder)
    backbone.finish()
    return backbone.to(best_device()).eval()
