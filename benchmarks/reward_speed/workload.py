"""The episodes and axes that are timed, and the clock."""

import gc
import shutil
import time
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch
from PIL import Image

from fpl_core.axes import Axis, AxisScale
from fpl_core.episode import Episode, EpisodeInfo
from fpl_core.pictures.images import encode_jpeg
from fpl_core.project import Project
from fpl_reward.backbone import Backbone
from fpl_reward.card import RewardAxis, RewardCard, VlmConfig
from fpl_reward.recipe import RewardRecipe, new_backbone

STEPS, TICKS_PER_STEP, RATE_HZ = 20, 10, 15
CAMERAS = ("exterior", "wrist")
QUALITIES = ("placement", "smoothness", "speed", "care")
OBJECTS = ("big plate", "small plate", "cup", "fork", "knife", "napkin", "toast", "bowl")
AXES = [f"{quality} of the {thing}" for thing in OBJECTS for quality in QUALITIES]
USUAL_AXES = AXES[:8]


@dataclass(frozen=True, slots=True)
class Workload:
    project: Project
    recipe: RewardRecipe
    episodes: list[str]

    @classmethod
    def of(cls, project: Project, recipe: RewardRecipe, count: int) -> "Workload":
        """Bags of a random scene that pans past, at the size and rate that the recorder stores."""
        rng, ticks = np.random.default_rng(recipe.seed), (STEPS - 1) * TICKS_PER_STEP + 1

        def video() -> list[bytes]:
            scene = Image.fromarray(rng.integers(0, 256, (18, 52, 3), np.uint8)).resize((320 + ticks, 180))
            return [encode_jpeg(scene.crop((tick, 0, tick + 320, 180))) for tick in range(ticks)]

        names = [f"episode-{number}" for number in range(count)]
        for name in names:
            info = EpisodeInfo(id=name, recording=name, task="set the table", source="arrays")
            project.episodes.add(Episode(info, np.arange(ticks) / RATE_HZ, {camera: video() for camera in CAMERAS}))
        return cls(project, recipe, names)

    @property
    def config(self) -> VlmConfig:
        """For the baseline: the frames and the precision that our model takes by default."""
        base, bf16 = str(self.recipe.backbone), bool(self.recipe.bf16)
        return VlmConfig(base=base, cameras=CAMERAS, layout="per-axis", bf16=bf16, questions=())

    def backbone(self) -> Backbone:
        return new_backbone(self.recipe, self.project.episodes.infos(), AXES)

    def store_model(self) -> None:
        """Untrained, which makes it no faster."""
        if self.project.models.names("reward"):
            return
        backbone, scale = self.backbone(), AxisScale(mean=0, std=1)
        backbone.finish()
        named = (Axis.from_wording(wording).model_dump() for wording in AXES)
        axes = tuple(RewardAxis(**axis, scale=scale, judgements=0, held_out=None) for axis in named)
        card = RewardCard(name="timed", backbone=backbone.config, axes=axes, episodes=(), trained_on=(), training={})
        self.project.models.add(card, backbone.save)

    def empty_caches(self) -> None:
        shutil.rmtree(self.project.cache)


def seconds(work: Callable[..., object], *arguments: object) -> float:
    gc.collect()
    start = time.perf_counter()
    work(*arguments)
    if torch.cuda.is_available():
        torch.cuda.synchronize()
    return time.perf_counter() - start
