"""How often scores agree with judgements."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from fpl_core.axes import Trace
from fpl_core.judgement import Clip
from fpl_core.statistics import wilson_interval
from fpl_reward.card import Accuracy
from fpl_reward.comparisons import Comparison


def accuracy_per_question(
    pairs: Iterable[Comparison], questions: Sequence[str], traces: Mapping[Clip, Sequence[Trace]]
) -> dict[str, Accuracy]:
    """`traces` holds one trace per question for each clip. Ties have no right order and are left out."""
    leads = defaultdict(list)
    for pair in pairs:
        for question, target in zip(pair.questions, pair.targets, strict=True):
            if target != 0.5 and question in questions:
                winner, loser = (pair.a, pair.b) if target else (pair.b, pair.a)
                won, lost = (traces[clip][questions.index(question)] for clip in (winner, loser))
                leads[question].append((won.total - lost.total, round(won.times[-1] - lost.times[-1], 3)))
    return {question: _accuracy(np.array(leads[question])) for question in questions if question in leads}


def _accuracy(leads: np.ndarray) -> Accuracy:
    right, longer_wins = ((np.sign(leads) + 1) / 2).mean(axis=0)
    return Accuracy(
        pairs=len(leads),
        accuracy=right,
        interval=wilson_interval(right, len(leads)),
        duration_alone=max(longer_wins, 1 - longer_wins),
    )
