"""A project's judgements, and the decisions about what their wordings mean."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from uuid import UUID

from fpl_core.judgement import Judgement
from fpl_core.judging.vocabulary import Decision, Vocabulary
from fpl_core.store.journal import Journal


@dataclass(frozen=True, slots=True)
class JudgementStore:
    folder: Path

    def journal(self) -> Journal[Judgement]:
        """Every revision of every judgement, undone ones too."""
        return Journal(self.folder, Judgement)

    def decisions(self) -> Journal[Decision]:
        return Journal(self.folder / "vocabulary", Decision)

    def proposals(self) -> Journal[Judgement]:
        """What progress models proposed. Nothing that reads `all` sees these."""
        return Journal(self.folder / "proposed", Judgement)

    def proposed(self) -> list[Judgement]:
        """Those of the model that proposed last, each once, but for any that someone has answered themselves."""
        found = sorted(self.proposals().news(), key=lambda judgement: judgement.created)
        newest = self.vocabulary().apply({j.id: j for j in found if j.annotator == found[-1].annotator}.values())
        answered = {(judgement.pair, judgement.axis) for judgement in self.on_axes()}
        return [judgement for judgement in newest if (judgement.pair, judgement.axis) not in answered]

    def all(self) -> list[Judgement]:
        """Every judgement that stands, once and as last edited, oldest first, however many copies were merged in."""
        found: dict[UUID, Judgement] = {}
        for judgement in self.journal().news():
            if judgement.supersedes(found.get(judgement.id)):
                found[judgement.id] = judgement
        return sorted((j for j in found.values() if not j.undone), key=lambda judgement: judgement.created)

    def vocabulary(self) -> Vocabulary:
        return Vocabulary(self.decisions().news())

    def on_axes(self) -> list[Judgement]:
        """`all`, with each wording replaced by its axis's question, and reversed answers turned round."""
        return self.vocabulary().apply(self.all())

    def add(self, judgements: Iterable[Judgement]) -> None:
        """Store all of them or, after a kill, none."""
        self.journal().add(judgements)
