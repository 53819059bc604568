"""One pass over a bag: when each message came and what it holds, with no picture decoded."""

from array import array
from functools import cached_property
from pathlib import Path
from typing import Any
from zlib import crc32

import numpy as np

from fpl_core.bags.messages import JOINT_STATE, JOINT_TRAJECTORY, NANOSECONDS
from fpl_core.bags.records import ENCODINGS, PICTURES, Record, Topic, ros2_name
from fpl_core.bags.storage import Bag
from fpl_core.cell.objects import POSE
from fpl_core.errors import UserError
from fpl_core.pictures.image_messages import check_whole, is_depth, is_grey, video_codec
from fpl_core.readers.source import digest
from fpl_core.spool import Spool

NUMBERS = ("std_msgs/msg/Float64", "std_msgs/msg/Float32")
MAX_JOINT_LISTS = 256
_AFTER_STAMP = 12


class Stream:
    """A topic. Messages that an episode may use have a row in `received`, `stamped` and `keys`."""

    def __init__(self, topic: Topic) -> None:
        self.topic, self.name, self.kind = topic, topic.name, ros2_name(topic.type)
        self.count = self.checksum = self.bad = 0
        self.first: Record | None = None
        self.start_ns = self.end_ns = 0
        """Receive times, apart from zeros."""
        self.fault = ""
        self.received, self.stamped, self.keys = array("q"), array("q"), array("I")

    def add(self, record: Record) -> None:
        checksum, time_ns = crc32(record.data, record.time_ns & 0xFFFFFFFF), record.time_ns
        self.count += 1
        self.checksum += checksum
        if self.first is None or time_ns < self.first.time_ns:
            self.first = record
        if time_ns and not 0 < self.start_ns <= time_ns:
            self.start_ns = time_ns
        if time_ns > self.end_ns:
            self.end_ns = time_ns
        try:
            self._keep(record, checksum)
        except UserError as error:
            self.reject(time_ns, error)

    def reject(self, time_ns: int, error: object) -> None:
        self.bad += 1
        self.fault = self.fault or f"at {time_ns / NANOSECONDS:.3f} s, {str(error).rstrip('.')}"

    def _keep(self, record: Record, checksum: int) -> None:
        pass

    def _row(self, record: Record, stamp_ns: int, key: int) -> None:
        self.received.append(record.time_ns)
        self.stamped.append(stamp_ns)
        self.keys.append(key)


class Pictures(Stream):
    """A row's key is its message's checksum, by which a later pass knows it."""

    depth = grey = False
    codec: str | None = None

    def _keep(self, record: Record, checksum: int) -> None:
        message = record.decode()
        if not self.received:
            self.depth, self.grey, self.codec = is_depth(message), is_grey(message), video_codec(message)
        if not self.depth and not self.codec:
            check_whole(message)
        self._row(record, record.header_stamp(), checksum)


class Spooled(Stream):
    """Small messages that are decoded only if they are needed. A row's key is its message's slot in the spool."""

    def __init__(self, topic: Topic, spool: Spool) -> None:
        super().__init__(topic)
        self._spool = spool

    def message(self, row: int) -> Any:
        name, kind, encoding, _ = self.topic
        return Record(name, kind, encoding, 0, self._spool[self.keys[row]]).decode()


class Poses(Spooled):
    def _keep(self, record: Record, checksum: int) -> None:
        if len(record.data) < _AFTER_STAMP:
            raise UserError("it is too short to be a pose")
        self._row(record, record.header_stamp(), self._spool.add(record.data))


class Values(Spooled):
    """Joint states, joint targets or bare numbers."""

    def __init__(self, topic: Topic, spool: Spool) -> None:
        super().__init__(topic, spool)
        self.joint_lists: dict[tuple[str, ...], int] = {}
        self.lists = array("B")
        """Which of `joint_lists` each row holds."""
        self._recent: list[tuple[int, bytes, int]] = []

    @property
    def joints(self) -> list[str]:
        return list(dict.fromkeys(name for names in self.joint_lists for name in names))

    def _keep(self, record: Record, checksum: int) -> None:
        self.lists.append(self._joint_list(record))
        self._row(record, record.header_stamp() if self.kind == JOINT_STATE else 0, self._spool.add(record.data))

    def _joint_list(self, record: Record) -> int:
        data = record.data
        # A driver sends the same names a thousand times a second: comparing bytes spares decoding them.
        for size, start, number in self._recent:
            if size == len(data) and data.startswith(start, _AFTER_STAMP):
                return number
        names = tuple(named_values(record.decode())[0])
        if names not in self.joint_lists and len(self.joint_lists) == MAX_JOINT_LISTS:
            raise UserError(f"it has more than {MAX_JOINT_LISTS} different lists of joints")
        number = self.joint_lists.setdefault(names, len(self.joint_lists))
        if self.kind == JOINT_STATE and names:
            end = data.rindex(names[-1].encode()) + len(names[-1].encode())
            self._recent = [(len(data), data[_AFTER_STAMP:end], number), *self._recent[:7]]
        return number


def named_values(message: Any) -> tuple[list[str], Any]:
    """The joints that a message gives a position for, and those positions."""
    if hasattr(message, "points"):
        names, positions = message.joint_names, message.points[0].positions if message.points else []
    elif hasattr(message, "position"):
        names, positions = message.name, message.position
    else:
        names, positions = ["data"], [message.data]
    return names[: len(positions)], positions


class Survey:
    def __init__(self, path: Path) -> None:
        self.bag, self._spool = Bag(path), Spool()
        self.streams: dict[str, Stream] = {}
        for record in self.bag:
            if record.topic not in self.streams:
                self._meet(Topic(record.topic, record.type, record.encoding, record.definition))
            self.streams[record.topic].add(record)
        for topic in self.bag.topics.values():
            self.streams.setdefault(topic.name, Stream(topic))
        if self.bag.cut and not self.streams:
            raise UserError(f"{path} is not a bag, or it was cut off before its first message. Copy it again.")
        self.count = sum(stream.count for stream in self.streams.values())

    def _meet(self, topic: Topic) -> None:
        kind, stream = ros2_name(topic.type), Stream(topic)
        if kind in PICTURES and topic.encoding in ENCODINGS:
            stream = Pictures(topic)
        elif kind in (JOINT_STATE, JOINT_TRAJECTORY, POSE, *NUMBERS) and topic.encoding in ("cdr", "ros1"):
            stream = (Poses if kind == POSE else Values)(topic, self._spool)
        self.streams[topic.name] = stream

    def pictures(self) -> dict[str, Pictures]:
        return {name: stream for name, stream in self.streams.items() if isinstance(stream, Pictures)}

    def poses(self) -> dict[str, Poses]:
        return {name: stream for name, stream in self.streams.items() if isinstance(stream, Poses) and stream.received}

    def values(self, *kinds: str) -> dict[str, Values]:
        return {name: s for name, s in self.streams.items() if isinstance(s, Values) and s.kind in kinds}

    @cached_property
    def start_ns(self) -> int:
        """Where time ranges count from. On simulated time, what came before the first /clock has time 0."""
        start = min((stream.start_ns for stream in self.streams.values() if stream.start_ns), default=0)
        from_zero = any(stream.first and stream.first.time_ns == 0 for stream in self.streams.values())
        return 0 if from_zero and start <= NANOSECONDS else start

    @property
    def end_ns(self) -> int:
        return max((stream.end_ns for stream in self.streams.values()), default=0)

    def identity(self) -> str:
        """Of the messages alone, so a bag that was compressed, split or converted is still the same recording."""
        streams = (stream for stream in self.streams.values() if stream.count)
        rows = sorted((s.name, s.topic.encoding, s.count, s.start_ns, s.end_ns, s.checksum) for s in streams)
        return digest(repr(rows).encode())

    def seconds(self, times_ns: Any) -> np.ndarray:
        return (np.asarray(times_ns) - self.start_ns) / NANOSECONDS
