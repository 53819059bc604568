"""Starting a preference model from a progress model's weights."""

from dataclasses import dataclass, replace
from pathlib import Path

from fpl_core.errors import UserError
from fpl_core.project import Project
from fpl_reward.backbone import Backbone
from fpl_reward.card import COMPACT, RewardCard
from fpl_reward.compact import CompactBackbone
from fpl_reward.progress.compact import CompactProgress
from fpl_reward.progress.config import ProgressConfig
from fpl_reward.progress.loading import load_progress
from fpl_reward.recipe import RewardRecipe


@dataclass(frozen=True, slots=True)
class StartingPoint:
    card: RewardCard
    config: ProgressConfig
    folder: Path
    recipe: RewardRecipe
    """With the progress model's backbone. A vision-language model's folder loads like any pretrained one."""

    def hand_over(self, backbone: Backbone) -> None:
        """The two compact networks have their eyes in common."""
        if not isinstance(backbone, CompactBackbone):
            backbone.config = backbone.config.model_copy(update={"base": self.card.name})
            return
        progress = load_progress(self.config, self.folder)
        assert isinstance(progress, CompactProgress)
        eyes = dict(zip(self.config.cameras, progress.eyes, strict=True))
        if eyes.keys().isdisjoint(backbone.config.cameras):
            raise UserError(f"{self.card.name} shares no camera with the new model. Leave --start-from out.")
        for camera, eye in zip(backbone.config.cameras, backbone.eyes, strict=True):
            if camera in eyes:
                eye.load_state_dict(eyes[camera].state_dict())


def starting_point(project: Project, recipe: RewardRecipe) -> StartingPoint | None:
    if not recipe.start_from:
        return None
    name = project.models.find("reward", recipe.start_from)
    card, folder = project.models.card(RewardCard, name), project.models.folder / name
    if card.backbone.kind != "progress":
        raise UserError(f"--start-from takes a progress model, and {name} is a {card.kind} model.")
    backbone = COMPACT if card.backbone.base == COMPACT else str(folder)
    if recipe.backbone not in (None, backbone):
        raise UserError(f"{name} brings its own backbone, {card.backbone.base}. Leave --backbone out.")
    return StartingPoint(card, card.backbone, folder, replace(recipe, backbone=backbone))
