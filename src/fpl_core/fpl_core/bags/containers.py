"""MCAP, SQLite and ROS 1 storage files, read from the front so that no index is needed.

The libraries parse the records. Their whole-file readers are not used: those need the index that a cut file lacks,
or hand over half of a message as if it were whole.
"""

import io
import os
import shutil
import sqlite3
import struct
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import IO, TypeAlias
from zlib import crc32

import numpy as np
from mcap.data_stream import ReadDataStream
from mcap.opcode import Opcode
from mcap.records import Channel, Chunk, Schema
from rosbags.rosbag1.reader import Header, RecordType

from fpl_core.bags.records import Record, Topic
from fpl_core.bags.unpacking import MAX_RECORD_BYTES, Damaged, Zeroed, scratch_copy, unpack

MAGIC = {"mcap": b"\x89MCAP0\r\n", "sqlite3": b"SQLite format 3\0", "ros1": b"#ROSBAG V2.0\n"}
Items = Iterator[Topic | Record]
"""A topic comes before its messages."""
Times: TypeAlias = np.ndarray | None
"""Sorted receive times (ns). A reader may skip what lies at other times."""

_MCAP_FRAME, _MCAP_MESSAGE, _MCAP_SPAN = struct.Struct("<BQ"), struct.Struct("<H4xq8x"), struct.Struct("<qq")
_MCAP_MESSAGE_CODE = int(Opcode.MESSAGE)


def _exactly(stream: IO[bytes], size: int) -> bytes:
    if not 0 <= size <= MAX_RECORD_BYTES or len(data := stream.read(size)) < size:
        raise Damaged
    return data


def _record(topic: Topic, time_ns: int, data: bytes) -> Record:
    return Record(topic.name, topic.type, topic.encoding, time_ns, data, topic.definition)


def _holds_any(stream: IO[bytes], times: np.ndarray) -> bool:
    """Whether the MCAP chunk that starts here may hold one of `times`. The stream stays where it is."""
    if not stream.seekable():
        return True
    start, end = _MCAP_SPAN.unpack(stream.read(_MCAP_SPAN.size))
    stream.seek(-_MCAP_SPAN.size, os.SEEK_CUR)
    return not 0 < start <= end or bool(times.searchsorted(start) < times.searchsorted(end, "right"))


class McapFile:
    """Remembers its channels, so that a later pass may skip the chunks that declare them."""

    def __init__(self) -> None:
        self._schemas: dict[int, Schema] = {}
        self._topics: dict[int, Topic] = {}
        self._known_until = 0

    def read(self, stream: IO[bytes], times: Times) -> Items:
        position = len(_exactly(stream, len(MAGIC["mcap"])))
        while True:
            opcode, size = _MCAP_FRAME.unpack(_exactly(stream, _MCAP_FRAME.size))
            position += _MCAP_FRAME.size + size
            if opcode == Opcode.FOOTER:
                return
            if opcode != Opcode.CHUNK:
                yield from self._item(opcode, size, stream)
            elif times is not None and position <= self._known_until and not _holds_any(stream, times):
                stream.seek(position)
            else:
                yield from self._chunk(stream, size)
                self._known_until = max(self._known_until, position)

    def _chunk(self, stream: IO[bytes], size: int) -> Items:
        if size > MAX_RECORD_BYTES:
            raise Damaged
        body = stream.read(size)
        chunk = Chunk.read(ReadDataStream(io.BytesIO(body)))
        data = unpack(chunk.compression, chunk.data, chunk.uncompressed_size) if chunk.compression else chunk.data
        whole = len(body) == size
        corrupt = chunk.uncompressed_crc and chunk.uncompressed_crc != crc32(data)
        if whole and (corrupt or len(data) != chunk.uncompressed_size):
            raise Damaged
        records = io.BytesIO(data)
        while frame := records.read(_MCAP_FRAME.size):
            opcode, size = _MCAP_FRAME.unpack(frame)
            yield from self._item(opcode, size, records)
        if not whole:
            raise Damaged

    def _item(self, opcode: int, size: int, stream: IO[bytes]) -> tuple[Topic | Record, ...]:
        if opcode == _MCAP_MESSAGE_CODE:
            channel_id, time_ns = _MCAP_MESSAGE.unpack(stream.read(_MCAP_MESSAGE.size))
            return (_record(self._topics[channel_id], time_ns, _exactly(stream, size - _MCAP_MESSAGE.size)),)
        if not opcode:
            raise Zeroed
        body = ReadDataStream(io.BytesIO(_exactly(stream, size)))
        if opcode == Opcode.SCHEMA:
            schema = Schema.read(body)
            self._schemas[schema.id] = schema
        elif opcode == Opcode.CHANNEL:
            channel = Channel.read(body)
            kind = self._schemas.get(channel.schema_id)
            text = kind.data.decode(errors="replace") if kind and kind.encoding in ("ros1msg", "ros2msg") else ""
            self._topics[channel.id] = Topic(channel.topic, kind.name if kind else "", channel.message_encoding, text)
            return (self._topics[channel.id],)
        return ()


def read_ros1(stream: IO[bytes]) -> Items:
    _exactly(stream, len(MAGIC["ros1"]))
    header = _ros1_header(stream.read(4), stream)
    _exactly(stream, _ros1_size(stream.read(4)))
    indexed = 0
    for item in _ros1_items(stream, {}):
        if item is None:
            indexed += 1
        else:
            yield item
    if not header.get_uint64("index_pos") or indexed < header.get_uint32("chunk_count"):
        raise Damaged


def _ros1_size(field: bytes) -> int:
    return struct.unpack("<I", field)[0]


def _ros1_header(size: bytes, stream: IO[bytes]) -> Header:
    return Header.read(io.BytesIO(size + _exactly(stream, _ros1_size(size))))


def _ros1_items(stream: IO[bytes], topics: dict[int, Topic], nested: bool = False) -> Iterator[Topic | Record | None]:
    """None stands for a chunk's entry in the closing index."""
    while start := stream.read(4):
        if start == bytes(4):
            raise Zeroed
        header = _ros1_header(start, stream)
        operation, size = header.get_uint8("op"), stream.read(4)
        if operation == RecordType.MSGDATA:
            topic = topics[header.get_uint32("conn")]
            yield _record(topic, header.get_time("time"), _exactly(stream, _ros1_size(size)))
        elif operation == RecordType.CONNECTION:
            fields = _ros1_header(size, stream)
            definition = fields.get("message_definition", b"").decode(errors="replace")
            topic = Topic(header.get_string("topic"), fields.get_string("type"), "ros1", definition)
            yield topics.setdefault(header.get_uint32("conn"), topic)
        elif operation != RecordType.CHUNK:
            _exactly(stream, _ros1_size(size))
            if operation == RecordType.CHUNK_INFO:
                yield None
        elif nested:
            raise Damaged
        elif (codec := header.get_string("compression")) != "none":  # The records of a plain chunk simply follow.
            packed = stream.read(min(_ros1_size(size), MAX_RECORD_BYTES))
            data = unpack(codec, packed, header.get_uint32("size"))
            yield from _ros1_items(io.BytesIO(data), topics, nested=True)
            if len(data) < header.get_uint32("size"):
                raise Damaged


def read_sqlite(file: Path, times: Times) -> Items:
    logs = [log for end in ("-wal", "-journal") if (log := Path(f"{file}{end}")).exists() and log.stat().st_size]
    with file.open("rb") as stream:
        page_size, pages = struct.unpack(">16xH10xI", stream.read(32))
        page_size = 2**16 if page_size == 1 else max(page_size, 512)
        present, torn = divmod(file.stat().st_size, page_size)
        if not logs and not torn:
            yield from _query(f"{file.resolve().as_uri()}?immutable=1", times)
        else:
            # Applying a log writes beside the database, and SQLite would fill a torn page with zeros.
            stream.seek(0)
            with scratch_copy(stream, file.name) as copy:
                os.truncate(copy, present * page_size)
                for log in logs:
                    shutil.copyfile(log, f"{copy}{log.name.removeprefix(file.name)}")
                yield from _query(copy.as_uri(), times)
    if present < pages and not logs:
        raise Damaged


def _query(uri: str, times: Times) -> Items:
    with closing(sqlite3.connect(uri, uri=True)) as database:
        database.execute("PRAGMA writable_schema = ON")  # Without it, a file shorter than its header says is refused.
        tables = {name for (name,) in database.execute("SELECT name FROM sqlite_master WHERE type = 'table'")}
        if not tables >= {"topics", "messages"}:
            raise Damaged
        texts = "SELECT topic_type, encoded_message_definition FROM message_definitions WHERE encoding = 'ros2msg'"
        definitions = dict(database.execute(texts)) if "message_definitions" in tables else {}
        topics = {
            number: Topic(str(name), str(kind), str(encoding), definitions.get(kind, ""))
            for number, name, kind, encoding in database.execute(
                "SELECT id, name, type, serialization_format FROM topics"
            )
        }
        yield from topics.values()
        # The index on time is left alone: in a cut file, parts of it are gone.
        rows = "SELECT topic_id, timestamp, data FROM messages NOT INDEXED WHERE wanted(timestamp) ORDER BY id"
        database.create_function("wanted", 1, (lambda _: True) if times is None else set(times.tolist()).__contains__)
        for number, time_ns, data in database.execute(rows):
            if not isinstance(time_ns, int) or not isinstance(data, bytes):
                raise Damaged
            yield _record(topics[number], time_ns, data)
