"""The shared trunk against one pass per axis: the same model, labels, batches, head and test episodes."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, get_args

import numpy as np

from benchmarks.reward_quality import figures
from benchmarks.reward_quality.scenes import USUAL, Take, takes
from benchmarks.tiny_models import has_fast_bf16
from fpl_core.progress import note
from fpl_core.project import Project
from fpl_reward.backbone import Encoded
from fpl_reward.bradley_terry import fit_comparisons
from fpl_reward.card import Layout
from fpl_reward.comparisons import clips_of, project_comparisons
from fpl_reward.features import EncodedClips, FeatureCache
from fpl_reward.recipe import RewardRecipe, new_backbone
from fpl_reward.train import split_pairs

AFFORDABLE = RewardRecipe(image_size=64, period_s=2.0, lora_rank=8, steps=8, batch_size=8)
TEST_EPISODES = 80
RESAMPLES = 500


def compare_layouts(project: Project, model: str, steps: int | None, seed: int) -> dict[str, Any]:
    recipe = replace(AFFORDABLE, backbone=model, steps=steps or AFFORDABLE.steps, bf16=has_fast_bf16(), seed=seed)
    tests = takes(project.robot("sim"), seed, [(USUAL, TEST_EPISODES)])[USUAL]
    axes, seen = list(tests[0].verdict.truth), dict[int, Encoded]()
    right = {layout: _right(project, replace(recipe, layout=layout), tests, axes, seen) for layout in get_args(Layout)}
    lead = right["shared"] - right["per-axis"]
    # Pairs that share an episode are not independent, so it is episodes that are drawn again.
    draws = np.random.default_rng(seed).integers(len(tests), size=(RESAMPLES, len(tests)))
    resampled = [np.nanmean(lead[:, draw][:, :, draw], axis=(1, 2)).mean() for draw in draws]
    by_axis = {layout: np.nanmean(orders, axis=(1, 2)) for layout, orders in right.items()}
    return {
        "shared_minus_per_axis": np.nanmean(lead, axis=(1, 2)).mean(),
        "standard_error": np.std(resampled),
        **{layout: {"all": each.mean(), **dict(zip(axes, each, strict=True))} for layout, each in by_axis.items()},
    }


def _right(
    project: Project, recipe: RewardRecipe, tests: Sequence[Take], axes: Sequence[str], seen: dict[int, Encoded]
) -> np.ndarray:
    """(axes, winner, loser). This is `train_reward` less its scoring of the whole project, which no figure needs."""
    infos = {info.id: info for info in project.episodes.infos()}
    pairs, _ = split_pairs(project_comparisons(project), infos, hold_out=True)
    backbone = new_backbone(recipe, list(infos.values()), pairs[0].questions)
    losses = fit_comparisons(
        backbone, EncodedClips(FeatureCache(project, backbone), clips_of(pairs)), pairs, recipe.schedule()
    )
    backbone.finish()
    scores = figures.totals(figures.tracer(backbone, seen), tests, axes)
    right = np.array([figures.right_orders(each, tests, axis) for each, axis in zip(scores.T, axes, strict=True)])
    note(f"{recipe.layout}: loss {np.mean(losses):.2f}, accuracy {np.nanmean(right, axis=(1, 2)).round(2)}")
    return right
