"""Judgements arranged for learning: all answers about one pair together."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from fpl_core.axes import Axis
from fpl_core.judgement import Clip, Judgement
from fpl_core.project import Project

CHANCE_THAT_A_WINS = {"a": 1.0, "b": 0.0, "tie": 0.5}


@dataclass(frozen=True, slots=True)
class Comparison:
    a: Clip
    b: Clip
    questions: tuple[str, ...]
    targets: tuple[float, ...]
    """Per question: 1 if A won, 0 if B won, 0.5 for a tie."""
    weights: tuple[float, ...]
    """Per question: how much the answer counts in training."""


def comparisons(judgements: Iterable[Judgement]) -> list[Comparison]:
    """Skips say nothing about either episode, and are left out."""
    answers = defaultdict(list)
    for judgement in judgements:
        if judgement.winner != "skip":
            answer = Axis.from_wording(judgement.axis).question, CHANCE_THAT_A_WINS[judgement.winner], 1.0
            answers[judgement.clip_a, judgement.clip_b].append(answer)
    return [Comparison(a, b, *map(tuple, zip(*rows, strict=True))) for (a, b), rows in answers.items()]


def project_comparisons(project: Project, annotator: str | None = None) -> list[Comparison]:
    """What a reward model learns from: everyone's judgements, or one person's."""
    return comparisons(j for j in project.judgements.all() if annotator in (None, j.annotator))


def clips_of(pairs: Iterable[Comparison]) -> list[Clip]:
    return list(dict.fromkeys(clip for pair in pairs for clip in (pair.a, pair.b)))
