"""A project's judgements: append-only JSON Lines, in files that only one process ever writes."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from pydantic_core import from_json

from fpl_core.documents import parse
from fpl_core.errors import UserError
from fpl_core.judgement import Judgement
from fpl_core.store.files import sync, unique_name, write_whole


@dataclass(frozen=True, slots=True)
class JudgementStore:
    folder: Path

    def all(self) -> list[Judgement]:
        """Every judgement once, oldest first, however many copies of it were merged in."""
        found = {}
        for path in sorted(self.folder.glob("[!.]*.jsonl")):
            for number, line in enumerate(path.read_bytes().splitlines(), start=1):
                if not line.strip():
                    continue
                try:
                    judgement = parse(Judgement, from_json(line), f"{path}, line {number}")
                except ValueError as error:
                    raise UserError(f"{path}, line {number} is damaged ({error}). Mend or remove it.") from None
                found[judgement.id] = judgement
        return sorted(found.values(), key=lambda judgement: judgement.created)

    def add(self, judgements: Iterable[Judgement]) -> None:
        """Store all of them or, after a kill, none."""
        if lines := "".join(judgement.model_dump_json(exclude_none=True) + "\n" for judgement in judgements):
            self.folder.mkdir(exist_ok=True)
            write_whole(self.folder / f"{unique_name()}.jsonl", lines.encode())
            sync(self.folder)
