"""Judgements arranged for learning: all answers about one pair together."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from fpl_core.errors import UserError, choices
from fpl_core.judgement import Clip, Judgement, question_of
from fpl_core.judging.reliability import reliabilities
from fpl_core.progress import note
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
    return _weighed(judgements, {})


def project_comparisons(project: Project, annotator: str | None = None) -> list[Comparison]:
    """What a reward model learns from: everyone's judgements, weighted by their reliability, or one person's."""
    judgements = project.judgements.on_axes()
    if annotator is not None:
        if annotator not in (names := sorted({judgement.annotator for judgement in judgements})):
            raise UserError(f'There are no judgements by "{annotator}". ' + choices(annotator, names))
        return comparisons(judgement for judgement in judgements if judgement.annotator == annotator)
    weights = {name: found.weight for name, found in reliabilities(judgements).items()}
    for name, weight in weights.items():
        if weight < 0.5:
            note(f"Answers by {name!r} often go against the others', and count {weight:.2f} each.")
    return _weighed(judgements, weights)


def _weighed(judgements: Iterable[Judgement], weights: Mapping[str, float]) -> list[Comparison]:
    answers = defaultdict(list)
    for judgement in judgements:
        if judgement.winner != "skip" and (weight := weights.get(judgement.annotator, 1.0)):
            answer = question_of(judgement.axis), CHANCE_THAT_A_WINS[judgement.winner], weight
            answers[judgement.clip_a, judgement.clip_b].append(answer)
    return [Comparison(a, b, *map(tuple, zip(*rows, strict=True))) for (a, b), rows in answers.items()]


def clips_of(pairs: Iterable[Comparison]) -> list[Clip]:
    return list(dict.fromkeys(clip for pair in pairs for clip in (pair.a, pair.b)))
