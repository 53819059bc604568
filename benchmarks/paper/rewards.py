"""The oracle's judgements of pairs of attempts, and the compact reward model's scores."""

from collections.abc import Iterable, Sequence

import numpy as np

from benchmarks.fitting import fitted_scores
from fpl_core.episode import Episode
from fpl_core.judgement import Clip, Judgement
from fpl_reward.backbone import Encoded
from fpl_reward.card import COMPACT
from fpl_reward.comparisons import comparisons
from fpl_reward.recipe import RewardRecipe, new_backbone
from fpl_sim.oracle import judge
from fpl_sim.paper.attempts import Attempt
from fpl_sim.paper.task import Task

STEPS = 200
Pair = tuple[Episode, Episode]


def as_episodes(task: type[Task], attempts: Sequence[Attempt]) -> list[Episode]:
    return [attempt.episode(task, f"attempt-{number}") for number, attempt in enumerate(attempts)]


def random_pairs(left: Sequence[Episode], right: Sequence[Episode], count: int, rng: np.random.Generator) -> list[Pair]:
    pairs: list[Pair] = []
    while len(pairs) < count:
        if (a := left[int(rng.integers(len(left)))]) is not (b := right[int(rng.integers(len(right)))]):
            pairs.append((a, b))
    return pairs


def judged(pairs: Iterable[Pair]) -> list[Judgement]:
    """As published, only equal values are a tie."""
    return list(judge(((a.info, b.info) for a, b in pairs), noticeable={}))


def learned_scores(
    episodes: Sequence[Episode], judgements: Sequence[Judgement], seed: int
) -> tuple[np.ndarray, np.ndarray]:
    """Raw scores (episodes, axes) and their uncertainties, by a model that sees the states and the judgements."""
    pairs, recipe = comparisons(judgements), RewardRecipe(COMPACT, inputs="state", steps=STEPS, seed=seed)
    backbone = new_backbone(recipe, [episodes[0].info], list(dict.fromkeys(pairs[0].questions)))
    clips: dict[Clip, Encoded] = {(episode.info.id, None): backbone.encode(episode) for episode in episodes}
    return fitted_scores(backbone, clips, pairs, recipe.schedule())
