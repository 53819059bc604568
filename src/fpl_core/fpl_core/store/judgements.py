"""A project's judgements, and the decisions about what their wordings mean."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from uuid import UUID

from fpl_core.judgement import Judgement
from fpl_core.store.journal import Journal
from fpl_core.vocabulary import Decision, Vocabulary


@dataclass(frozen=True, slots=True)
class JudgementStore:
    folder: Path

    def journal(self) -> Journal[Judgement]:
        """Every revision of every judgement, undone ones too."""
        return Journal(self.folder, Judgement)

    def decisions(self) -> Journal[Decision]:
        return Journal(self.folder / "vocabulary", Decision)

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
