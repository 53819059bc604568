"""What a project's episodes demonstrate, and each instruction's mask. The newest record of each counts."""

from collections.abc import Sequence
from datetime import datetime
from typing import Literal

from pydantic import Field

from fpl_core.cell.objects import Places
from fpl_core.documents import Document, now
from fpl_core.errors import UserError
from fpl_core.project import Project
from fpl_core.store.journal import Journal


class _Record(Document):
    format: Literal[1] = 1
    created: datetime = Field(default_factory=now)


class Demonstration(_Record):
    episode: str
    instruction: str
    """Clear, and in its one spelling. Empty if the episode was taken back."""
    typed: str = ""
    places: Places = {}
    """Of the objects that the episode did not track. A later change to `fpl.yaml` must not move them."""


class StoredMask(_Record):
    instruction: str
    kept: tuple[str, ...]
    source: str
    """`typed`, `keywords`, or a language model's name."""


class Demonstrations:
    def __init__(self, project: Project) -> None:
        self._folder = project.root / "demonstrations"

    def all(self) -> list[Demonstration]:
        records = sorted(Journal(self._folder / "episodes", Demonstration).news(), key=lambda each: each.created)
        newest = {record.episode: record for record in records}
        return [newest[episode] for episode in sorted(newest) if newest[episode].instruction]

    def masks(self) -> dict[str, StoredMask]:
        records = sorted(Journal(self._folder / "masks", StoredMask).news(), key=lambda each: each.created)
        return {record.instruction: record for record in records}

    def add(self, demonstrations: Sequence[Demonstration], mask: StoredMask) -> None:
        """The mask goes first, so that no kill leaves a demonstration without one."""
        Journal(self._folder / "masks", StoredMask).add([mask])
        Journal(self._folder / "episodes", Demonstration).add(demonstrations)

    def remove(self, episodes: Sequence[str]) -> None:
        if unknown := sorted(set(episodes) - {each.episode for each in self.all()}):
            raise UserError(f'"{unknown[0]}" is not a demonstration. `fpl demonstrations list` shows them.')
        Journal(self._folder / "episodes", Demonstration).add(
            Demonstration(episode=episode, instruction="") for episode in episodes
        )
