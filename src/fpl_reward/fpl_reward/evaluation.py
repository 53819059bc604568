"""Everything that `fpl reward eval` measures about a stored model."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from fpl_core.axes import AxisScore
from fpl_core.documents import Document
from fpl_core.judgement import Judgement
from fpl_core.progress import track
from fpl_core.project import Project
from fpl_reward.accuracy import Outcome, accuracy_of, outcomes
from fpl_reward.card import ENOUGH_PAIRS, Accuracy, RewardAxis
from fpl_reward.comparisons import clips_of, comparisons
from fpl_reward.probes import PROBES
from fpl_reward.scoring import Scoring

BINS = 5
COLLAPSE = 0.9
MISTAKES = 6
FOOLED_SHARE = 0.1
REAL = "real"


class Bin(Document):
    confidence: float
    accuracy: float
    judgements: int


class Calibration(Document):
    """Whether the favoured episode wins as often as the model says. A tie counts half."""

    error: float
    bins: tuple[Bin, ...]


class Reaction(Document):
    """The scores of some episodes on one axis."""

    mean_z: float
    uncertainty: float
    confidently_high: float
    """The share whose z-score is more than two uncertainties above the mean episode's."""


class AxisReport(Document):
    question: str
    judgements: int
    held_out: Accuracy | None
    alone: Accuracy | None
    """On pairs that tie on every other axis that was asked."""
    unaided: Accuracy | None
    """On pairs in which no other axis has the same winner."""
    calibration: Calibration | None
    annotators: dict[str, Accuracy]
    correlation: dict[str, float]
    """With each axis, over all the project's episodes."""
    probes: dict[str, Reaction]
    warnings: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Evaluation:
    model: str
    axes: dict[str, AxisReport]
    mistakes: list[Outcome]
    """The held-out judgements that the model contradicts most, in z-scores."""

    def to_json(self) -> dict[str, object]:
        axes = {
            slug: (axis.held_out.model_dump() if axis.held_out else {"pairs": 0})
            | axis.model_dump(exclude={"held_out"})
            for slug, axis in self.axes.items()
        }
        mistakes = [
            {"question": each.question, "winner": each.winner[0], "loser": each.loser[0], "lead": each.lead}
            for each in self.mistakes
        ]
        return {"model": self.model, "axes": axes, "mistakes": mistakes}


def evaluate(project: Project, scoring: Scoring, probed: int) -> Evaluation:
    axes, episodes = scoring.card.axes, scoring.readable()
    tested, by_annotator = _outcomes(scoring, scoring.unseen(project.judgements.on_axes()))
    correlations = _correlations(np.reshape([score.z for score in scoring.score(episodes)], (-1, len(axes))))
    reactions = _reactions(project, scoring, episodes, probed)
    reports = {}
    for axis, row in zip(axes, correlations.tolist(), strict=True):
        judged = tested[axis.question]
        agreement = {name: accuracy_of(theirs[axis.question]) for name, theirs in by_annotator.items()}
        report = AxisReport(
            question=axis.question,
            judgements=axis.judgements,
            held_out=accuracy_of(judged),
            alone=accuracy_of(each for each in judged if each.others and not any(each.others)),
            unaided=accuracy_of(each for each in judged if each.others and max(each.others) < 1),
            calibration=calibration([each.lead for each in judged], [each.tie for each in judged]),
            annotators={name: found for name, found in agreement.items() if found},
            correlation={other.slug: value for other, value in zip(axes, row, strict=True)},
            probes={name: _reaction([s for s in scores if s.axis == axis.slug]) for name, scores in reactions.items()},
        )
        reports[axis.slug] = report.model_copy(update={"warnings": (*axis.warnings, *_warnings(axis, report))})
    spread = {axis.question: axis.scale.std for axis in axes}
    wrong = {
        (each.question, each.winner, each.loser): each
        for judged in tested.values()
        for each in judged
        if each.lead < 0 and not each.tie
    }
    worst = sorted(wrong.values(), key=lambda each: each.lead / spread[each.question])
    return Evaluation(scoring.card.name, reports, worst[:MISTAKES])


def calibration(leads: Sequence[float], ties: Sequence[bool]) -> Calibration | None:
    """From the log-odds that the model gave each judgement's winner."""
    if not leads:
        return None
    confidence = 1 / (1 + np.exp(-np.abs(leads)))
    right = np.where(ties, 0.5, (np.sign(leads) + 1) / 2)
    number = np.minimum((2 * BINS * (confidence - 0.5)).astype(int), BINS - 1)
    bins = tuple(
        Bin(confidence=confidence[inside].mean(), accuracy=right[inside].mean(), judgements=inside.sum())
        for inside in (number == each for each in np.unique(number))
    )
    return Calibration(error=sum(b.judgements * abs(b.confidence - b.accuracy) for b in bins) / len(leads), bins=bins)


Tested = dict[str, list[Outcome]]


def _outcomes(scoring: Scoring, judgements: Sequence[Judgement]) -> tuple[Tested, dict[str, Tested]]:
    """Of everyone's judgements, and of each annotator's."""
    pairs, questions = comparisons(judgements), [axis.question for axis in scoring.card.axes]
    traces = scoring.clip_traces(clips_of(pairs))
    by_annotator = defaultdict(list)
    for judgement in judgements:
        by_annotator[judgement.annotator].append(judgement)
    theirs = {name: outcomes(comparisons(made), questions, traces) for name, made in sorted(by_annotator.items())}
    return outcomes(pairs, questions, traces), theirs


def _correlations(z: np.ndarray) -> np.ndarray:
    """0 for an axis that does not vary."""
    centred = z - z.sum(axis=0) / max(1, len(z))
    unit = centred / np.maximum(np.linalg.norm(centred, axis=0), 1e-12)
    return unit.T @ unit


def _reactions(project: Project, scoring: Scoring, episodes: Sequence[str], count: int) -> dict[str, list[AxisScore]]:
    """Held-out episodes go first. They are thinned to the model's period, which saves making the other frames."""
    chosen = sorted(episodes, key=lambda episode: not project.episodes.info(episode).held_out)[:count]
    scores: dict[str, list[AxisScore]] = defaultdict(list)
    for name in track(chosen, "Probing"):
        episode = project.episodes.load(name).every(scoring.card.backbone.period_s)
        scores[REAL] += scoring.score([name])
        for probe, alter in PROBES.items():
            scores[probe] += scoring.score([alter(episode)])
    return scores


def _reaction(scores: Sequence[AxisScore]) -> Reaction:
    z, spread = np.transpose([(score.z, score.uncertainty) for score in scores])
    return Reaction(mean_z=z.mean(), uncertainty=spread.mean(), confidently_high=(z > 2 * spread).mean())


def _warnings(axis: RewardAxis, report: AxisReport) -> Iterator[str]:
    found = report.held_out
    if found is None:
        yield "untested: no judgement between held-out episodes names a winner"
    elif found.at_chance:
        yield "no better than chance, so a policy should not be conditioned on it"
    elif found.pairs >= ENOUGH_PAIRS and found.interval[0] <= found.duration_alone:
        yield "duration alone does about as well, which is right only if the axis is about time"
    for slug, value in report.correlation.items():
        if slug != axis.slug and abs(value) > COLLAPSE:
            yield f"collapse: correlates {value:.2f} with {slug}; judge pairs that differ on only one of them"
    for name, reaction in report.probes.items():
        if name != REAL and reaction.confidently_high > FOOLED_SHARE:
            yield f"fooled: {reaction.confidently_high:.0%} of the {name} videos score high with confidence"
