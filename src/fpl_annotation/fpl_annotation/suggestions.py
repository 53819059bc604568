"""Axes that may be one axis under two names, going by their words and by how they were answered."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from fpl_annotation.agreement import win_rates
from fpl_core.judgement import Judgement
from fpl_core.judging.polarity import sense_of
from fpl_core.judging.vocabulary import Vocabulary
from fpl_core.statistics import wilson_interval

Embedder = Callable[[str], np.ndarray]
"""A wording as a unit vector."""
MAX_AXES = 200
"""Only the most used axes are held against each other."""
RELATED = 0.45
CONVINCING = 0.6
"""The low end of the interval for the share of answers that match."""
ALIKE_ANSWERS = 0.75
"""The same, for wordings that have nothing else in common."""


@dataclass(frozen=True, slots=True)
class Suggestion:
    wording: str
    question: str
    reversed: bool
    doubt: str | None
    """Why the two should stay apart unless a person knows better."""
    similarity: float
    compared: int
    matching: int
    """Of the `compared` answers, those that fit the suggested direction."""


class _Answers:
    def __init__(self, judgements: Sequence[Judgement]) -> None:
        self.leads = {judgement.pair: judgement.lead for judgement in judgements}
        self.rates = win_rates(judgements)

    def against(self, other: "_Answers") -> tuple[int, int, int]:
        """How many answers here go with the other axis's, how many against, and how many could be compared."""
        signs = []
        for (first, second), lead in self.leads.items():
            if (theirs := other.leads.get((first, second))) is not None:
                if lead or theirs:
                    signs.append(lead * theirs)
            elif lead and first[0] in other.rates and second[0] in other.rates:
                gap = other.rates[first[0]] - other.rates[second[0]]
                if abs(gap) >= 0.5:  # Closer records say little about which is ahead.
                    signs.append(lead if gap > 0 else -lead)
        return signs.count(1), signs.count(-1), len(signs)


def suggest(judgements: Iterable[Judgement], vocabulary: Vocabulary, embed: Embedder | None = None) -> list[Suggestion]:
    """`judgements` have had `vocabulary` applied. Nothing is merged here: a person confirms."""
    by_axis = defaultdict(list)
    for judgement in judgements:
        if judgement.winner != "skip":
            by_axis[judgement.axis].append(judgement)
    questions = sorted(by_axis, key=lambda question: -len(by_axis[question]))[:MAX_AXES]
    answers = {question: _Answers(by_axis[question]) for question in questions}
    vectors = {question: embed(question) for question in questions} if embed else {}
    found = []
    for question, wording in combinations(questions, 2):
        if not vocabulary.kept_apart(wording, question):
            meaning = float(vectors[wording] @ vectors[question]) if vectors else 0.0
            found.append(_weigh(wording, question, meaning, *answers[wording].against(answers[question])))
    return sorted(filter(None, found), key=lambda each: (each.doubt is not None, -each.similarity))


def _weigh(wording: str, question: str, meaning: float, along: int, against: int, compared: int) -> Suggestion | None:
    ours, theirs = sense_of(wording), sense_of(question)
    shared = ours.topic & theirs.topic
    similarity = max(meaning, len(shared) / len(ours.topic | theirs.topic))
    support = wilson_interval(max(along, against) / compared, compared)[0] if compared else 0.0
    if similarity < RELATED and support < ALIKE_ANSWERS:
        return None
    is_reversed, doubt = ours.negated != theirs.negated, None
    if ours.topic == theirs.topic:
        if compared and wilson_interval((against if is_reversed else along) / compared, compared)[1] < CONVINCING:
            doubt = "The words match, but the answers do not."
    elif support < CONVINCING:
        doubt = "The words are close, but the answers do not show that they are one axis."
    else:
        is_reversed = against > along
        if similarity < RELATED:
            doubt = "They are answered alike, but the words differ. Two things may merely go together."
        elif shared and ours.topic - shared and theirs.topic - shared:
            doubt = "The words differ in one part, which may be the point."
        elif shared and is_reversed != (ours.negated != theirs.negated):
            doubt = "The words and the answers point opposite ways."
    return Suggestion(wording, question, is_reversed, doubt, similarity, compared, against if is_reversed else along)
