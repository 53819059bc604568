"""What to train, and the defaults for everything that is not said."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch

from fpl_core.documents import parse
from fpl_core.episode import EpisodeInfo
from fpl_core.errors import UserError
from fpl_learn.training import Schedule, best_device
from fpl_reward.backbone import Backbone
from fpl_reward.card import COMPACT, DEFAULT_BACKBONE, CompactConfig, Inputs, Layout
from fpl_reward.compact import CompactBackbone
from fpl_reward.options import BackboneOptions

COMPACT_SCHEDULE = Schedule(steps=600, batch_size=16, learning_rate=3e-3, weight_decay=0.05)
VLM_SCHEDULE = Schedule(steps=2000, batch_size=8, learning_rate=1e-5)
LORA_RATE = 2e-4
MAX_LORA_RANK = 512


@dataclass(frozen=True, slots=True)
class RewardRecipe(BackboneOptions):
    inputs: Inputs = "both"
    layout: Layout | None = None
    image_size: int | None = None
    period_s: float | None = None
    steps: int | None = None
    batch_size: int | None = None
    learning_rate: float | None = None
    hold_out: bool = True
    seed: int = 0
    annotator: str | None = None
    accumulate: int | None = None
    lora_rank: int | None = None
    """Default: tune the whole language model."""
    bf16: bool | None = None
    """Default: on a GPU."""
    window: int | None = None
    proposed: bool = False
    """Learn from a progress model's proposed judgements too."""
    start_from: str | None = None
    """A progress model of the project, whose weights and backbone to start with."""

    def check(self) -> None:
        self.check_backbone(DEFAULT_BACKBONE, "layout", "lora_rank", "bf16", "window")
        if self.backbone != COMPACT and self.inputs == "state":
            raise UserError("A vision-language model reads pictures only. Use `--backbone compact` for state.")
        if self.lora_rank is not None and not 1 <= self.lora_rank <= MAX_LORA_RANK:
            raise UserError(f"--lora-rank must be from 1 to {MAX_LORA_RANK}. Leave it out to tune every weight.")

    def schedule(self) -> Schedule:
        default = COMPACT_SCHEDULE if self.backbone == COMPACT else VLM_SCHEDULE
        return default.changed(learning_rate=LORA_RATE if self.lora_rank else None).changed(
            steps=self.steps,
            batch_size=self.batch_size,
            accumulate=self.accumulate,
            learning_rate=self.learning_rate,
            seed=self.seed,
        )


def new_backbone(recipe: RewardRecipe, episodes: Sequence[EpisodeInfo], questions: Sequence[str]) -> Backbone:
    """An untrained backbone with an input for everything that `episodes` hold."""
    recipe.check()
    torch.manual_seed(recipe.seed)
    cameras = sorted({camera for info in episodes for camera in info.cameras if recipe.inputs != "state"})
    settings = {"cameras": cameras, "questions": questions, **recipe.given("image_size", "period_s", "window", "bf16")}
    if recipe.backbone != COMPACT:
        from fpl_reward.vlm.loading import pretrained_vlm

        if not cameras:
            raise UserError("The judged episodes have no pictures. Use `--backbone compact`, which reads state.")
        base = recipe.backbone or DEFAULT_BACKBONE
        backbone = pretrained_vlm(base, recipe.layout, {"bf16": torch.cuda.is_available(), **settings})
        backbone.tune(recipe.lora_rank)
        return backbone.to(best_device())
    with_state = episodes if recipe.inputs != "pixels" else []
    state = {
        "arm": any(info.joint_names for info in with_state),
        "state_names": list(dict.fromkeys(name for info in with_state for name in info.state_names)),
    }
    return CompactBackbone(parse(CompactConfig, {**settings, **state}, "The backbone")).to(best_device()).eval()
