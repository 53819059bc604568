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
GUESS, UNUSUAL = 1.0, 2.0
"""A guess is more uncertain than the first, in z, and than the second times its axis's median."""
CHOICES_OPEN = 0.15
"""Of the training samples. Left to guess the choice more often, a policy learns to read it off chance details of the
scene, and then follows those in place of its target."""


@dataclass(frozen=True, slots=True)
class Scores:
    """What reward models made of the episodes that a policy learns from."""

    rewards: tuple[RewardSource, ...]
    axes: Sequence[tuple[Axis, AxisScale]]
    z: Mapping[str, Sequence[float]]
    """By episode id, in the order of `axes`. NaN where the reward model could only guess."""
    graded: frozenset[str] = frozenset()
    """See `graded_questions`."""

    def policy_axes(self) -> tuple[PolicyAxis, ...]:
        percentiles = np.nanpercentile(list(self.z.values()), range(101), axis=0).T
        return tuple(
            PolicyAxis(
                slug=axis.slug,
                question=axis.question,
                scale=scale,
                percentiles=row.tolist(),
                graded=axis.question in self.graded,
            )
            for (axis, scale), row in zip(self.axes, percentiles, strict=True)
        )


def score_table(scores: Scores | None, infos: Sequence[EpisodeInfo]) -> np.ndarray:
    """z-scores (episodes, axes). Without scores there are no axes."""
    return np.array([scores.z[info.id] if scores else [] for info in infos])


def choice_mask(scores: Scores | None) -> list[bool]:
    return [axis.question not in scores.graded for axis, _ in scores.axes] if scores else []


def graded_questions(judgements: Iterable[Judgement]) -> frozenset[str]:
    """Axes that are a matter of degree, such as speed. One that is a choice, such as a bowl, has many ties."""
    answers = Counter((question_of(each.axis), each.winner == "tie") for each in judgements if each.winner != "skip")
    ties = {
        question: answers[question, True] / (answers[question, True] + answers[question, False])
        for question, _ in answers
    }
    return frozenset(question for question, share in ties.items() if share < CHOICE_TIES)


def without_guesses(z: np.ndarray, uncertainty: np.ndarray) -> np.ndarray:
    """NaN for the scores (episodes, axes) of episodes that are unlike any judged one.

    Most are failed rollouts. Scored high by chance, they would teach a policy to fail when asked for its best.
    """
    return np.where(uncertainty > np.maximum(GUESS, UNUSUAL * np.median(uncertainty, axis=0)), np.nan, z)


def target_vector(axes: Sequence[PolicyAxis], profile: RewardProfile) -> np.ndarray:
    return np.array([profile.get(axis.slug, np.nan) for axis in axes], np.float32)


def training_targets(z: np.ndarray, rng: np.random.Generator, choices: Sequence[bool] = ()) -> np.ndarray:
    """Blur scores (batch, axes) and open some axes. Each row has its own rate, so every subset is seen."""
    kept = rng.random(z.shape) < rng.uniform(0.1, 1.0, (len(z), 1))
    if any(choices):
        kept[np.arange(len(z)), rng.choice(np.flatnonzero(choices), len(z))] = True
        kept &= ~(np.array(choices) & (rng.random((len(z), 1)) < CHOICES_OPEN))
    return np.where(kept, z + rng.normal(0, TARGET_NOISE, z.shape), np.nan).astype(np.float32)


def shuffled_task(task: str, axes: Sequence[Axis], targets: np.ndarray, rng: np.random.Generator) -> str:
    """A row of `training_targets` in words. The order is random, so that only an axis's name can identify it."""
    profile = {axis.slug: z for axis, z in zip(axes, targets.tolist(), strict=True) if not math.isnan(z)}
    return conditioned_task(task, [axes[index] for index in rng.permutation(len(axes))], profile)
