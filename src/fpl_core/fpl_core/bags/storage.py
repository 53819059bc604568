"""Reading messages from a bag's storage files. `metadata.yaml` is never needed, and never believed over them."""

import re
import sqlite3
import struct
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack
from functools import cached_property
from pathlib import Path
from typing import IO, cast

from mcap.exceptions import McapError
from rosbags.rosbag1 import ReaderError
from zstandard import ZstdError

from fpl_core.bags.containers import MAGIC, Items, McapFile, Times, read_ros1, read_sqlite
from fpl_core.bags.records import Record, Topic
from fpl_core.bags.unpacking import ZSTD_MAGIC, Damaged, Zeroed, scratch_copy, unpack_message, zstd_stream

METADATA_FILE = "metadata.yaml"
_PART = re.compile(r"(?!\.)(?P<stem>.+?)(_(?P<number>\d+))?(\.orig)?\.(mcap|db3|bag)(\.active|\.zstd?)?", re.IGNORECASE)
_DAMAGE = (Damaged, McapError, ReaderError, ZstdError, sqlite3.DatabaseError, struct.error, ValueError, KeyError)
_MAX_METADATA_BYTES = 2**22


def storage_files(path: Path) -> list[Path]:
    """A bag's parts in recording order (2 before 10). `path` is the bag's folder or one storage file."""
    if not path.is_dir():
        return [path] if path.is_file() and (_PART.fullmatch(path.name) or storage_of(path)[0]) else []
    parts = {file.name: match for file in path.iterdir() if (match := _PART.fullmatch(file.name)) and file.is_file()}
    # Playing a compressed bag leaves an unpacked twin of each part beside it.
    names = [name for name in parts if name == _plain(name) or _plain(name) not in parts]
    names.sort(key=lambda name: (parts[name]["stem"], int(parts[name]["number"] or 0), name))
    return [path / name for name in names]


def bag_name(file: Path) -> str:
    """What the parts of one bag have in common: NAME, of NAME_0.mcap and NAME_1.mcap."""
    return match["stem"] if (match := _PART.fullmatch(file.name)) else file.stem


def _plain(name: str) -> str:
    return re.sub(r"\.zstd?$", "", name)


def storage_of(file: Path) -> tuple[str | None, bool]:
    """By its first bytes: mcap, sqlite3, ros1 or None, and whether the whole file is compressed."""
    with file.open("rb") as stream:
        start = stream.read(16)
        if packed := start.startswith(ZSTD_MAGIC):
            stream.seek(0)
            try:
                start = zstd_stream(stream).read(16)
            except ZstdError:
                return None, True
    return next((storage for storage, magic in MAGIC.items() if start.startswith(magic)), None), packed


class Bag:
    """Iterates over the messages in the order in which they were stored."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.cut: list[str] = []
        """Files that ended early or were damaged. Their messages were read up to that point."""
        self.topics: dict[str, Topic] = {}
        """Those met so far, empty ones too."""
        self.compression: str | None = None
        self._mcap_files: dict[Path, McapFile] = defaultdict(McapFile)

    def __iter__(self) -> Iterator[Record]:
        return self.at(None)

    def at(self, times: Times) -> Iterator[Record]:
        """The messages received at the sorted `times` (ns), and whichever others are not worth skipping."""
        cut = []
        for file in storage_files(self.path):
            held = None  # Until what follows a message shows that it was written whole.
            try:
                for item in self._items(file, times):
                    if isinstance(item, Topic):
                        self.topics.setdefault(item.name, item)
                        continue
                    if item.data.startswith(ZSTD_MAGIC) and item.encoding != "ros1":
                        self.compression, item = "zstd message", item._replace(data=unpack_message(item.data))
                    if held:
                        yield held
                    held = item
            except _DAMAGE as error:
                cut.append(file.name)
                held = None if isinstance(error, Zeroed) else held
            if held:
                yield held
        if times is None:
            self.cut = cut

    def _items(self, file: Path, times: Times) -> Items:
        storage, packed = storage_of(file)
        with ExitStack() as opened:
            stream: IO[bytes] = opened.enter_context(file.open("rb"))
            if packed:
                self.compression, stream = "zstd file", cast(IO[bytes], zstd_stream(stream))
            if storage == "mcap":
                yield from self._mcap_files[file].read(stream, times)
            elif storage == "ros1":
                yield from read_ros1(stream)
            elif storage == "sqlite3":
                yield from read_sqlite(opened.enter_context(scratch_copy(stream, file.name)) if packed else file, times)
            else:
                raise Damaged

    @cached_property
    def _metadata(self) -> str:
        """Searched as text, since its YAML differs between releases and may itself be cut short."""
        if not (self.path / METADATA_FILE).is_file():
            return ""
        with (self.path / METADATA_FILE).open(encoding="utf-8", errors="replace") as file:
            return file.read(_MAX_METADATA_BYTES)

    @property
    def metadata_version(self) -> int | None:
        return int(found[1]) if (found := re.search(r"^ +version: *(\d{1,4})", self._metadata, re.MULTILINE)) else None

    def missing_parts(self) -> list[int]:
        """The numbers of parts that the metadata or the other parts' numbers call for."""

        def numbers(names: list[str]) -> set[int]:
            return {int(match["number"]) for name in names if (match := _PART.fullmatch(name)) and match["number"]}

        present = numbers([file.name for file in storage_files(self.path)])
        listed = numbers(re.findall(r"^ *- [\"']?([^\"'\n]{1,400})", self._metadata, re.MULTILINE))
        skipped = {number + 1 for number in present if number < max(present)}
        return sorted((listed | skipped) - present) if present else []
