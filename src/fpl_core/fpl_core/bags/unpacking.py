"""Decompression within stated limits. What was cut short unpacks as far as it goes."""

import bz2
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import IO

import lz4.frame
import zstandard

from fpl_core.errors import UserError
from fpl_core.progress import track

ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"
MAX_RECORD_BYTES = 512 * 2**20
"""For one message or chunk, packed or not."""
MAX_COPY_BYTES = 256 * 2**30
DISK_FLOOR_BYTES = 2**29
_BLOCK = 2**22


class Damaged(Exception):
    """A storage file ends early or stops making sense here."""


class Zeroed(Damaged):
    """A power cut left zeros where data should be. They may begin inside the message before."""


def unpack(codec: str, data: bytes, size: int) -> bytes:
    """At most the `size` bytes that the container says `data` holds."""
    if size > MAX_RECORD_BYTES:
        raise UserError(f"A record unpacks to {size >> 20} MiB, above the limit of {MAX_RECORD_BYTES >> 20} MiB.")
    try:
        if codec == "zstd":
            return zstd_stream(data).read(size)
        if codec == "lz4":
            return lz4.frame.LZ4FrameDecompressor().decompress(data, size)
        if codec == "bz2":
            return bz2.BZ2Decompressor().decompress(data, size)
    except (zstandard.ZstdError, RuntimeError, OSError):
        pass
    raise Damaged


def unpack_message(data: bytes) -> bytes:
    """A message that rosbag2 compressed on its own."""
    size = zstandard.frame_content_size(data)
    message = unpack("zstd", data, MAX_RECORD_BYTES if size < 0 else size)
    if len(message) < size:
        raise Damaged
    return message


def zstd_stream(source: IO[bytes] | bytes) -> zstandard.ZstdDecompressionReader:
    return zstandard.ZstdDecompressor().stream_reader(source, read_across_frames=True)


@contextmanager
def scratch_copy(stream: IO[bytes], name: str) -> Iterator[Path]:
    """The stream's contents in a temporary folder, for a library that needs a file of its own."""
    with tempfile.TemporaryDirectory(prefix="fpl-unpack-") as folder:
        room = min(MAX_COPY_BYTES, shutil.disk_usage(folder).free - DISK_FLOOR_BYTES)
        copy = Path(folder) / "copy"
        with copy.open("wb") as file:
            for block in track(iter(partial(stream.read, _BLOCK), b""), f"Unpacking {name}"):
                if file.tell() + len(block) > room:
                    raise UserError(
                        f"{name} unpacks to more than {max(room, 0) / 2**30:.1f} GiB, the room in {copy.parents[1]} "
                        f"(at most {MAX_COPY_BYTES >> 30} GiB). Set TMPDIR to a larger disk, or split the bag."
                    )
                file.write(block)
        yield copy
