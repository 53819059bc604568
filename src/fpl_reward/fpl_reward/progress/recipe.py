"""Which progress model to make, and the defaults for everything that is not said."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import torch

from fpl_core.documents import parse
from fpl_core.episode import EpisodeInfo
from fpl_core.errors import UserError, choices
from fpl_learn.training import Schedule, best_device
from fpl_reward.config import COMPACT
from fpl_reward.options import BackboneOptions
from fpl_reward.progress.compact import CompactProgress
from fpl_reward.progress.config import ProgressConfig, plain
from fpl_reward.progress.model import ProgressModel
from fpl_reward.progress.prompt import find_prompt

DEFAULT_BACKBONE = "teetone/RoboReward-4B"
OUTSIDE_CAMERA = "exterior"
LORA_RANK = 16
COMPACT_SCHEDULE = Schedule(steps=1500, batch_size=64, learning_rate=5e-3, weight_decay=0.05, bf16=False)
VLM_SCHEDULE = Schedule(steps=500, batch_size=8, learning_rate=1e-4, bf16=False)


@dataclass(frozen=True, slots=True)
class ProgressRecipe(BackboneOptions):
    prompt: str | None = None
    camera: str | None = None
    frames: int | None = None
    image_size: int | None = None
    bf16: bool | None = None
    lora_rank: int | None = None
    clipped: bool = True
    relabelled: bool = True
    hold_out: bool = True
    steps: int | None = None
    batch_size: int | None = None
    learning_rate: float | None = None
    seed: int = 0

    def schedule(self) -> Schedule:
        return (COMPACT_SCHEDULE if self.backbone == COMPACT else VLM_SCHEDULE).changed(
            steps=self.steps, batch_size=self.batch_size, learning_rate=self.learning_rate, seed=self.seed
        )


def new_model(
    recipe: ProgressRecipe, episodes: Sequence[EpisodeInfo], tasks: Sequence[str] | None = None
) -> ProgressModel:
    """Ready to be trained on `tasks`; without any, a pretrained model as it is."""
    torch.manual_seed(recipe.seed)
    cameras = [name for name, _ in Counter(camera for info in episodes for camera in info.cameras).most_common()]
    if recipe.camera and cameras and recipe.camera not in cameras:
        raise UserError(f'No episode has a camera "{recipe.camera}". ' + choices(recipe.camera, cameras))
    recipe.check_backbone(DEFAULT_BACKBONE, "prompt", "frames", "bf16", "lora_rank")
    if recipe.backbone == COMPACT:
        return _compact(recipe, [recipe.camera] if recipe.camera else sorted(cameras), tasks).to(best_device()).eval()
    from fpl_reward.progress.vlm import VlmProgress, default_image_size

    source = recipe.backbone or DEFAULT_BACKBONE
    settings = {
        "base": Path(source).resolve().name if Path(source).is_dir() else source,
        "prompt": find_prompt(source, recipe.prompt),
        "cameras": [recipe.camera or outside_camera(cameras)],
        "image_size": default_image_size(source),
        "bf16": torch.cuda.is_available(),
        **recipe.given("frames", "image_size", "bf16"),
    }
    if settings["base"] == COMPACT:
        raise UserError(f'A model folder cannot be called "{COMPACT}". Rename it.')
    model = VlmProgress(parse(ProgressConfig, settings, "The backbone"), source)
    if tasks is not None:
        model.tune(recipe.lora_rank or LORA_RANK)
    return model.to(best_device())


def outside_camera(cameras: Sequence[str]) -> str:
    """The one most likely to show the goal."""
    return min(cameras, key=lambda name: (name != OUTSIDE_CAMERA, "wrist" in name), default=OUTSIDE_CAMERA)


def _compact(recipe: ProgressRecipe, cameras: Sequence[str], tasks: Sequence[str] | None) -> CompactProgress:
    if tasks is None:
        raise UserError("The compact network knows nothing untrained. Use `fpl reward train --kind progress`.")
    settings = {"base": COMPACT, "cameras": cameras, "tasks": sorted(set(map(plain, tasks)))}
    model = CompactProgress(parse(ProgressConfig, settings | recipe.given("image_size"), "The backbone"))
    model.learn_words()
    return model
