"""A folder of JSON Lines files that only gains files.

No file is changed once it has its name. A file that grew would not be safe: `rsync` from a copy that holds
its older, shorter self would overwrite it.
"""

import os
import secrets
import time
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Generic

from pydantic import ValidationError
from pydantic_core import from_json

from fpl_core.documents import D, parse
from fpl_core.errors import UserError
from fpl_core.store.files import sync, unique_name, write_whole

SETTLED_S = 10.0
"""A whole file that has been still for this long is no longer being copied in."""


class Journal(Generic[D]):
    def __init__(self, folder: Path, kind: type[D]) -> None:
        self._folder, self._kind = folder, kind
        self._settled: dict[str, int] = {}
        self._sizes: dict[str, int] = {}

    def add(self, records: Iterable[D]) -> None:
        """Store all of them or, after a kill, none."""
        if lines := "".join(record.model_dump_json(exclude_none=True) + "\n" for record in records):
            if not self._folder.exists():
                self._folder.mkdir(parents=True, exist_ok=True)
                sync(self._folder.parent)
            # Many files can be made in one second, and a name that came twice would lose one of them.
            write_whole(self._folder / f"{unique_name()}{secrets.token_hex(5)}.jsonl", lines.encode())
            sync(self._folder)

    def news(self) -> Iterator[D]:
        """The records of files that came or changed since the last call. A record may come more than once."""
        if not self._folder.is_dir():
            return
        with os.scandir(self._folder) as entries:
            unsettled = [entry for entry in entries if self._settled.get(entry.name) != entry.inode()]
        for entry in sorted(unsettled, key=lambda entry: entry.name):
            if entry.name.startswith(".") or not entry.name.endswith(".jsonl"):
                continue
            with open(entry.path, "rb") as file:  # noqa: PTH123  Making a Path costs as much as reading the file.
                is_still, data = time.time() - os.fstat(file.fileno()).st_ctime > SETTLED_S, file.read()
            if self._sizes.get(entry.name) != len(data):
                self._sizes[entry.name] = len(data)
                yield from self._records(entry.path, data)
            if is_still and data.endswith(b"\n"):
                self._settled[entry.name] = entry.inode()

    def _records(self, path: str, data: bytes) -> Iterator[D]:
        lines = data.split(b"\n")
        for number, line in enumerate(lines, start=1):
            if not line.strip():
                continue
            try:
                yield self._kind.model_validate_json(line)
            except ValidationError:
                try:
                    yield parse(self._kind, from_json(line), f"{path}, line {number}")
                except ValueError as error:
                    if number < len(lines):  # A last line with no end is a copy that is under way or was cut off.
                        raise UserError(f"{path}, line {number} is damaged ({error}). Mend or remove it.") from None
