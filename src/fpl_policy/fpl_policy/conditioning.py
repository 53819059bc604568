"""Scores as a policy's input: a z-score per axis, or NaN for an axis left open."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from fpl_core.axes import Axis, AxisScale
from fpl_core.episode import EpisodeInfo
from fpl_core.judgement import Judgement, question_of
from fpl_core.profiles import PolicyAxis, RewardProfile
from fpl_core.prompts import conditioned_task
from fpl_policy.card import RewardSource

TARGET_NOISE = 0.1
"""Without it, a policy can tell episodes apart by their exact scores and learn them by heart."""
CHOICE_TIES = 0.25


@dataclass(frozen=True, slots=True)
class Scores:
    """What reward models made of the episodes that a policy learns from."""

    rewards: tuple[RewardSource, ...]
    axes: Sequence[tuple[Axis, AxisScale]]
    z: Mapping[str, Sequence[float]]
    """By episode id, in the order of `axes`."""
    graded: frozenset[str] = frozenset()
    """See `graded_questions`."""

    def choices(self) -> list[bool]:
        return [axis.question not in self.graded for axis, _ in self.axes]

    def policy_axes(self) -> tuple[PolicyAxis, ...]:
        percentiles = np.percentile(list(self.z.values()), range(101), axis=0).T
        return tuple(
            PolicyAxis(slug=axis.slug, question=axis.question, scale=scale, percentiles=row.tolist())
            for (axis, scale), row in zip(self.axes, percentiles, strict=True)
        )


def score_table(scores: Scores | None, infos: Sequence[EpisodeInfo]) -> np.ndarray:
    """z-scores (episodes, axes). Without scores there are no axes."""
    return np.array([scores.z[info.id] if scores else [] for info in infos])


def graded_questions(judgements: Iterable[Judgement]) -> frozenset[str]:
    """Axes that are a matter of degree, such as speed. One that is a choice, such as a bowl, has many ties."""
    answers = Counter((question_of(each.axis), each.winner == "tie") for each in judgements if each.winner != "skip")
    ties = {
        question: answers[question, True] / (answers[question, True] + answers[question, False])
        for question, _ in answers
    }
    return frozenset(question for question, share in ties.items() if share < CHOICE_TIES)


def target_vector(axes: Sequence[PolicyAxis], profile: RewardProfile) -> np.ndarray:
    return np.array([profile.get(axis.slug, np.nan) for axis in axes], np.float32)


def training_targets(z: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Blur scores (batch, axes) and open some axes. Each row has its own rate, so every subset is seen."""
    kept = rng.random(z.shape) < rng.uniform(0.1, 1.0, (len(z), 1))
    return np.where(kept, z + rng.normal(0, TARGET_NOISE, z.shape), np.nan).astype(np.float32)


def shuffled_task(task: str, axes: Sequence[Axis], targets: np.ndarray, rng: np.random.Generator) -> str:
    """A row of `training_targets` in words. The order is random, so that only an axis's name can identify it."""
    profile = {axis.slug: z for axis, z in zip(axes, targets.tolist(), strict=True) if not math.isnan(z)}
    return conditioned_task(task, [axes[index] for index in rng.permutation(len(axes))], profile)
