"""Where people agree and where they do not, on the pairs that more than one of them judged."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import combinations

from fpl_core.judgement import Clip, Judgement
from fpl_core.judging.reliability import reliabilities


@dataclass(frozen=True, slots=True)
class Agreement:
    name: str
    judgements: int
    compared: int
    """How many times two people answered the same question about the same pair."""
    agreement: float | None
    kappa: float | None
    """Agreement beyond chance. Sides are shuffled, so by chance A and B are equally likely."""
    accuracy: float | None = None
    weight: float | None = None


@dataclass(frozen=True, slots=True)
class Dispute:
    a: Clip
    b: Clip
    question: str
    for_a: list[str]
    for_b: list[str]
    for_tie: list[str]


@dataclass(frozen=True, slots=True)
class Consensus:
    axes: list[Agreement]
    people: list[Agreement]
    disputes: list[Dispute]
    """Someone said A and someone else said B. The most evenly split come first."""


def consensus(judgements: Iterable[Judgement]) -> Consensus:
    """`judgements` have had the vocabulary applied."""
    answered = [judgement for judgement in judgements if judgement.winner != "skip"]
    leads: dict[tuple[tuple[Clip, Clip], str], dict[str, int]] = defaultdict(dict)
    for judgement in answered:
        leads[judgement.pair, judgement.axis][judgement.annotator] = judgement.lead
    by_axis, by_person, disputes = defaultdict(list), defaultdict(list), []
    for (pair, question), said in leads.items():
        for one, other in combinations(said, 2):
            by_axis[question].append(both := (said[one], said[other]))
            by_person[one].append(both)
            by_person[other].append(both)
        if {1, -1} <= set(said.values()):
            camps = ([name for name in said if said[name] == lead] for lead in (1, -1, 0))
            disputes.append(Dispute(*pair, question, *camps))
    trust = reliabilities(answered)
    axes = [
        Agreement(question, count, *_agreement(by_axis[question]))
        for question, count in Counter(judgement.axis for judgement in answered).most_common()
    ]
    people = [
        Agreement(
            name,
            count,
            *_agreement(by_person[name]),
            accuracy=trust[name].accuracy if name in trust else None,
            weight=trust[name].weight if name in trust else 1.0,
        )
        for name, count in Counter(judgement.annotator for judgement in answered).most_common()
    ]
    return Consensus(axes, people, sorted(disputes, key=lambda d: -min(len(d.for_a), len(d.for_b))))


def _agreement(both: Sequence[tuple[int, int]]) -> tuple[int, float | None, float | None]:
    if not both:
        return 0, None, None
    observed = sum(one == other for one, other in both) / len(both)
    ties = sum((one == 0) + (other == 0) for one, other in both) / (2 * len(both))
    chance = ties**2 + (1 - ties) ** 2 / 2
    return len(both), observed, (observed - chance) / (1 - chance) if chance < 1 else None


def win_rates(judgements: Iterable[Judgement]) -> dict[str, float]:
    """Each episode's wins less its losses, over one more than its comparisons: between -1 and 1."""
    net: Counter[str] = Counter()
    met: Counter[str] = Counter()
    for judgement in judgements:
        if judgement.winner != "skip":
            for (episode, _), sign in zip(judgement.pair, (1, -1), strict=True):
                net[episode] += sign * judgement.lead
                met[episode] += 1
    return {episode: net[episode] / (1 + met[episode]) for episode in met}
