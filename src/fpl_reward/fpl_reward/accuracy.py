"""How often scores agree with judgements, and whether the judgements were enough to learn from."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from fpl_core.axes import Trace
from fpl_core.judgement import Clip
from fpl_core.statistics import wilson_interval
from fpl_reward.card import ENOUGH_PAIRS, Accuracy
from fpl_reward.comparisons import Comparison

ONE_SIDED = 0.9


@dataclass(frozen=True, slots=True)
class Outcome:
    """One judgement beside the model's traces. For a tie, `winner` is merely the first episode."""

    question: str
    winner: Clip
    loser: Clip
    tie: bool
    won: Trace
    lost: Trace
    others: tuple[int, ...]
    """The same pair's answers on other axes: 1 for the same winner, -1 for the other, 0 for a tie."""

    @property
    def lead(self) -> float:
        """The model's log-odds for the winner."""
        return self.won.total - self.lost.total


def outcomes(
    pairs: Iterable[Comparison], questions: Sequence[str], traces: Mapping[Clip, Sequence[Trace]]
) -> dict[str, list[Outcome]]:
    """By question. `traces` holds one trace per question for each clip."""
    found: dict[str, list[Outcome]] = {question: [] for question in questions}
    for pair in pairs:
        answers = list(zip(pair.questions, (round(2 * target - 1) for target in pair.targets), strict=True))
        for question, side in answers:
            if question in found:
                winner, loser = (pair.b, pair.a) if side < 0 else (pair.a, pair.b)
                won, lost = (traces[clip][questions.index(question)] for clip in (winner, loser))
                others = tuple(side * other for asked, other in answers if asked != question)
                found[question].append(Outcome(question, winner, loser, not side, won, lost, others))
    return found


def accuracy_of(judged: Iterable[Outcome]) -> Accuracy | None:
    """Ties have no right order and are left out."""
    leads = [(each.lead, round(each.won.times[-1] - each.lost.times[-1], 3)) for each in judged if not each.tie]
    if not leads:
        return None
    right, longer_wins = ((np.sign(leads) + 1) / 2).mean(axis=0)
    return Accuracy(
        pairs=len(leads),
        accuracy=right,
        interval=wilson_interval(right, len(leads)),
        duration_alone=max(longer_wins, 1 - longer_wins),
    )


def label_warnings(pairs: Iterable[Comparison], question: str) -> tuple[str, ...]:
    decided = [
        (pair.a, pair.b, target)
        for pair in pairs
        for asked, target in zip(pair.questions, pair.targets, strict=True)
        if asked == question and target != 0.5
    ]
    if len(decided) < ENOUGH_PAIRS:
        return (f"too few labels: {len(decided)} name a winner; judge at least {ENOUGH_PAIRS}",)
    sides = Counter(f"side {'A' if target else 'B'}" for _, _, target in decided)
    episodes = Counter(f"episode {(a if target else b)[0]}" for a, b, target in decided)
    return tuple(
        f"one-sided labels: {name} wins {wins} of {len(decided)}; check how they were collected"
        for name, wins in (*sides.most_common(1), *episodes.most_common(1))
        if wins >= ONE_SIDED * len(decided)
    )
