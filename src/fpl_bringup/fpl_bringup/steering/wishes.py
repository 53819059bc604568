"""Steering by an axis that the policy never learned: the trained axes that explain its scores stand in for it."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from fpl_bringup.steering.targets import Targets
from fpl_bringup.training.conditioning_scores import z_table
from fpl_core.axes import Axis
from fpl_core.errors import UserError
from fpl_core.judging.mentions import mentions
from fpl_core.profiles import ANY
from fpl_core.store.rewards import summary_of
from fpl_reward.card import COMPACT
from fpl_reward.scoring import Scoring

GOOD_FIT = 0.8
"""The share of the new scores' variance that the trained axes must explain."""
WORTHWHILE = 0.05
"""What one more axis must add to that share."""
RIVALRY = -0.25
"""Two choices that correlate below this rule each other out, as two bowls do."""
MORE, LESS = "p90", "p10"


@dataclass(frozen=True, slots=True)
class Wish:
    targets: dict[str, str]
    fit: float
    reward: str
    """The model that scored the words."""


def interpret(targets: Targets, words: str) -> Wish:
    question = Axis.from_wording(words).question
    scoring = _reader(targets, question)
    weights, fit = explain(z_table(scoring, targets.episodes, [question])[:, 0], targets.z)
    if fit < GOOD_FIT:
        raise UserError(
            f'Not steering: the axes of {targets.card.name} explain {fit:.0%} of the scores on "{words}", and '
            f"{GOOD_FIT:.0%} is needed. Judge pairs on it, then run `fpl iterate`."
        )
    choices = {axis.slug: targets.z[axis.slug] for axis in targets.card.axes if not axis.graded}
    chosen = [choices[slug] for slug, weight in weights.items() if weight > 0 and slug in choices]
    rivals = {slug: ANY for slug, z in choices.items() if any(np.corrcoef(z, one)[0, 1] < RIVALRY for one in chosen)}
    wanted = {slug: MORE if weight > 0 else LESS for slug, weight in weights.items()}
    return Wish(rivals | wanted, fit, scoring.card.name)


def _reader(targets: Targets, question: str) -> Scoring:
    """The newest reward model that was judged on these words, or else the policy's own."""
    project = targets.project
    meant = project.judgements.vocabulary().resolve(question)[0]
    for name in reversed(project.models.names("reward")):
        if any(map(summary_of(project.models, name).has, (question, meant))):
            return Scoring(project, name)
    scoring = Scoring(project, targets.card.rewards[0].name)
    trained = [axis.question for axis in scoring.card.axes]
    # A compact model scores any words as some blend of its axes, which would then fit perfectly.
    if scoring.card.backbone.kind == COMPACT and not mentions(question, trained):
        raise UserError(
            f'Not steering: {scoring.card.name} knows {", ".join(trained)}, and cannot tell what "{question}" asks '
            "of them. Use plainer words, or judge pairs on these and run `fpl reward train`."
        )
    return scoring


def explain(scores: np.ndarray, axes: Mapping[str, np.ndarray]) -> tuple[dict[str, float], float]:
    """A least-squares fit by as few of `axes` as will do, and the share of the variance that it explains."""

    def fitted(slugs: list[str]) -> tuple[dict[str, float], float]:
        columns = np.column_stack([*(axes[slug] for slug in slugs), np.ones(len(scores))])
        weights = np.linalg.lstsq(columns, scores, rcond=None)[0]
        share = 1 - (scores - columns @ weights).var() / scores.var() if scores.var() else 0.0
        return dict(zip(slugs, weights.tolist(), strict=False)), float(share)

    weights, fit = fitted([])
    while trials := [fitted([*weights, slug]) for slug in axes if slug not in weights]:
        best = max(trials, key=lambda trial: trial[1])
        if best[1] < fit + WORTHWHILE:
            break
        weights, fit = best
    return weights, fit
