"""Which wordings name the same axis, and which way round. Judgements keep the words that were typed."""

from collections.abc import Iterable
from typing import Literal
from uuid import UUID, uuid4

from pydantic import Field

from fpl_core.documents import Document, now
from fpl_core.judgement import TURNED, Annotator, Judgement, Moment, Wording, question_of
from fpl_core.judging.polarity import sense_of

Relation = Literal["same", "reversed", "apart"]


class Decision(Document):
    """A person's word on how `wording` stands to `question`. A later decision overrides an earlier one."""

    format: Literal[1] = 1
    id: UUID = Field(default_factory=uuid4)
    wording: Wording
    question: Wording
    relation: Relation
    annotator: Annotator
    created: Moment = Field(default_factory=now)


class Vocabulary:
    """The decisions played in order of time, so that merged copies of a project agree."""

    def __init__(self, decisions: Iterable[Decision] = ()) -> None:
        self._links: dict[str, tuple[str, bool]] = {}
        self._apart: set[frozenset[str]] = set()
        for decision in sorted(set(decisions), key=lambda decision: (decision.created, decision.id)):
            if not self.clash(decision):
                self._links = self._after(decision)
                if decision.relation == "apart":
                    self._apart.add(frozenset(map(question_of, (decision.wording, decision.question))))

    @property
    def mapped(self) -> list[str]:
        return list(self._links)

    def resolve(self, wording: str) -> tuple[str, bool]:
        """The higher-is-better question that `wording` stands for, and whether it asks the opposite."""
        return _path(self._links, question_of(wording))[-1]

    def kept_apart(self, one: str, other: str) -> bool:
        return frozenset((one, other)) in self._apart

    def apply(self, judgements: Iterable[Judgement]) -> list[Judgement]:
        applied = []
        for judgement in judgements:
            question, is_reversed = self.resolve(judgement.axis)
            if question != judgement.axis:
                winner = TURNED[judgement.winner] if is_reversed else judgement.winner
                judgement = judgement.model_copy(update={"axis": question, "winner": winner})
            applied.append(judgement)
        return applied

    def clash(self, decision: Decision) -> tuple[str, str] | None:
        """Two wordings that `decision` would join against their plain sense, as "damage" with "avoids damage"."""
        links = self._after(decision)
        first: dict[tuple[str, frozenset[str]], tuple[str, bool]] = {}
        for wording in dict.fromkeys([*links, *(question for question, _ in links.values())]):
            (question, is_reversed), sense = _path(links, wording)[-1], sense_of(wording)
            other, sign = first.setdefault((question, sense.topic), (wording, is_reversed ^ sense.negated))
            if sign != is_reversed ^ sense.negated:
                return other, wording
        return None

    def _after(self, decision: Decision) -> dict[str, tuple[str, bool]]:
        wording, question, links = question_of(decision.wording), question_of(decision.question), dict(self._links)
        if decision.relation == "apart":
            if _path(links, wording)[-1][0] == _path(links, question)[-1][0]:
                links.pop(wording, None)
        elif wording != question:
            if wording in dict(_path(links, question)):
                del links[question]  # It was mapped the other way, and now becomes the axis's question.
            links[wording] = question, decision.relation == "reversed"
        return links


def _path(links: dict[str, tuple[str, bool]], wording: str) -> list[tuple[str, bool]]:
    path = [(wording, False)]
    while link := links.get(path[-1][0]):
        path.append((link[0], link[1] ^ path[-1][1]))
    return path
