"""A camera's frames, fetched from a surveyed bag when they are wanted."""

from collections.abc import Iterator
from zlib import crc32

import av
import numpy as np

from fpl_core.bags.messages import NANOSECONDS
from fpl_core.bags.records import Record
from fpl_core.bags.storage import Bag
from fpl_core.cell.robot import Camera
from fpl_core.errors import UserError
from fpl_core.pictures.image_messages import to_jpeg
from fpl_core.readers.clocks import MAX_GAP_S
from fpl_core.readers.survey import Pictures
from fpl_core.readers.video import Shrinker
from fpl_core.spool import Frames, Spool

_UNREAD, _BAD = -1, -2


class BagCamera:
    def __init__(self, bag: Bag, stream: Pictures, settings: Camera) -> None:
        self._bag, self._stream, self._settings = bag, stream, settings
        self._received = np.asarray(stream.received)
        self._spool, self._slots = Spool(), np.full(len(stream.received), _UNREAD)

    def usable_rows(self) -> np.ndarray:
        return np.flatnonzero(self._slots != _BAD)

    def frames(self, rows: np.ndarray) -> Frames:
        return Frames(self._spool, rows, self._locate)

    def _locate(self, wanted: np.ndarray) -> np.ndarray:
        """A frame that turns out to be bad gives way to the last good one."""
        rows = wanted
        while (self._slots[rows] < 0).any():
            self._decode(np.unique(rows[self._slots[rows] == _UNREAD]))
            if len(usable := self.usable_rows()):
                rows = usable[np.maximum(np.searchsorted(usable, wanted, side="right") - 1, 0)]
            if not len(usable) or np.abs(self._received[rows] - self._received[wanted]).max() > MAX_GAP_S * NANOSECONDS:
                raise UserError(
                    f"{self._bag.path}: too many frames on {self._stream.name} are bad, "
                    f"the first {self._stream.fault}. Choose another --camera or --range."
                )
        return self._slots[rows]

    def _decode(self, rows: np.ndarray) -> None:
        for row, record in _records(self._bag, self._stream, rows):
            try:
                jpeg = to_jpeg(record.decode(), self._settings.lens, self._settings.longest_side)
                self._slots[row] = self._spool.add(jpeg)
            except UserError as error:
                self._slots[row] = _BAD
                self._stream.reject(record.time_ns, error)

    def decode_video(self) -> None:
        """If the messages are a video's packets, each needs those before it, so all are decoded at once."""
        if not self._stream.codec:
            return
        shrink = Shrinker(self._settings)
        decoded = [(frame.pts or 0, self._spool.add(shrink(frame))) for frame in video_frames(self._bag, self._stream)]
        # Frames come out in the order of showing, which with B-frames is not that of their packets.
        self._slots[:] = _BAD
        self._slots[sorted(row for row, _ in decoded)] = [slot for _, slot in decoded]
        for row in np.flatnonzero(self._slots == _BAD):
            self._stream.reject(self._received[row], "a packet gives no picture; those before a key frame never do")


def _records(bag: Bag, stream: Pictures, rows: np.ndarray) -> Iterator[tuple[int, Record]]:
    wanted: dict[tuple[int, int], list[int]] = {}
    for row in rows.tolist():
        wanted.setdefault((stream.received[row], stream.keys[row]), []).append(row)
    times = {time_ns for time_ns, _ in wanted}
    for record in bag.at(np.array(sorted(times), np.int64)) if wanted else ():
        if record.topic == stream.name and record.time_ns in times:
            for row in wanted.pop((record.time_ns, crc32(record.data, record.time_ns & 0xFFFFFFFF)), ()):
                yield row, record
            if not wanted:
                return
    if wanted:
        raise UserError(f"{bag.path} changed while it was being read. Try again when the recording has ended.")


def video_frames(bag: Bag, stream: Pictures) -> Iterator[av.VideoFrame]:
    """Each whole frame of a topic of video packets, with its packet's row as `pts`."""
    decoder = av.CodecContext.create(stream.codec or "", "r")
    assert isinstance(decoder, av.VideoCodecContext)

    def packets() -> Iterator[av.Packet | None]:
        for row, record in _records(bag, stream, np.arange(len(stream.received))):
            if data := bytes(record.decode().data):
                packet = av.Packet(data)
                packet.pts = row
                yield packet
        yield None

    for packet in packets():
        try:
            frames = decoder.decode(packet)
        except av.FFmpegError:
            continue
        yield from (frame for frame in frames if frame.pts is not None and not frame.is_corrupt)
