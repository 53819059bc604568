"""The oracle's judgements of pairs of attempts, and the compact reward model's scores."""

from collections.abc import Sequence

import numpy as np

from fpl_core.judgement import Clip
from fpl_reward.bradley_terry import fit_comparisons
from fpl_reward.card import COMPACT
from fpl_reward.comparisons import comparisons
from fpl_reward.recipe import RewardRecipe, new_backbone
from fpl_sim.oracle import judge
from fpl_sim.paper.attempts import Attempt
from fpl_sim.paper.task import Task

STEPS = 300


def random_pairs(attempts: int, count: int, rng: np.random.Generator) -> list[tuple[int, int]]:
    return [tuple(rng.choice(attempts, 2, replace=False)) for _ in range(count)]


def learned_scores(
    task: type[Task], attempts: Sequence[Attempt], pairs: Sequence[tuple[int, int]], seed: int
) -> np.ndarray:
    """Raw scores (attempts, axes). The model sees states, and who won each of `pairs` on each axis."""
    episodes = [attempt.episode(task, f"attempt-{number}") for number, attempt in enumerate(attempts)]
    judged = comparisons(judge(((episodes[a].info, episodes[b].info) for a, b in pairs), noticeable={}))
    recipe = RewardRecipe(COMPACT, inputs="state", steps=STEPS, seed=seed)
    questions = list(dict.fromkeys(judged[0].questions))
    backbone = new_backbone(recipe, [episodes[0].info], questions)
    clips: list[Clip] = [(episode.info.id, None) for episode in episodes]
    encoded = [backbone.encode(episode) for episode in episodes]
    fit_comparisons(backbone, dict(zip(clips, encoded, strict=True)), judged, recipe.schedule())
    return np.array([[trace.total for trace in row] for row in backbone.encoded_traces(encoded, questions)])
