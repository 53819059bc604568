"""Reading messages from a ROS 2 bag's storage files. `metadata.yaml` is never trusted, or needed."""

import re
import sqlite3
import struct
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from mcap.exceptions import McapError
from mcap.reader import NonSeekingReader
from rosbags.serde import SerdeError
from zstandard import ZstdError

from fpl_core.bags.messages import stock_types
from fpl_core.errors import UserError

STORAGE_SUFFIXES = (".mcap", ".db3")


class Record(NamedTuple):
    topic: str
    type: str
    encoding: str
    time_ns: int
    data: bytes

    def decode(self) -> Any:
        if self.encoding != "cdr":
            raise UserError(f"{self.topic} is stored as {self.encoding}; only ROS 2's CDR can be read.")
        try:
            return stock_types().deserialize_cdr(self.data, self.type)
        except (SerdeError, AssertionError, ValueError, struct.error):
            raise UserError(f"A message on {self.topic} is not a valid {self.type}.") from None


def storage_files(path: Path) -> list[Path]:
    """A bag's parts in recording order (2 before 10). `path` is the bag's folder or one storage file."""
    files = [file for file in (path.iterdir() if path.is_dir() else [path]) if file.suffix in STORAGE_SUFFIXES]
    return sorted(files, key=lambda file: [int(number) for number in re.findall(r"\d+", file.stem)])


@dataclass
class Bag:
    path: Path
    cut: list[str] = field(default_factory=list)
    """Files that ended early or were damaged. Their messages were read up to that point."""

    def __iter__(self) -> Iterator[Record]:
        self.cut = []
        for file in storage_files(self.path):
            try:
                yield from _mcap_records(file) if file.suffix == ".mcap" else _sqlite_records(file)
            except (McapError, struct.error, ZstdError, ValueError, sqlite3.DatabaseError):
                self.cut.append(file.name)


def _mcap_records(file: Path) -> Iterator[Record]:
    with file.open("rb") as stream:
        # Only the streaming reader, in file order, gets anything out of a file that has no index.
        reader = NonSeekingReader(stream, validate_crcs=True)
        for schema, channel, message in reader.iter_messages(log_time_order=False):
            type_name = schema.name if schema else ""
            yield Record(channel.topic, type_name, channel.message_encoding, message.log_time, message.data)


def _sqlite_records(file: Path) -> Iterator[Record]:
    # Opening as immutable leaves no side files by the source, but would miss a pending write-ahead log.
    pending = file.with_name(f"{file.name}-wal").exists()
    uri = f"{file.resolve().as_uri()}?{'mode=ro' if pending else 'immutable=1'}"
    with closing(sqlite3.connect(uri, uri=True)) as database:
        yield from map(
            Record._make,
            database.execute(
                "SELECT name, type, serialization_format, timestamp, data "
                "FROM messages JOIN topics ON topics.id = topic_id ORDER BY messages.id"
            ),
        )
