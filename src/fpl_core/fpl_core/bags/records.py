"""A bag's topics and messages as they are stored, and their decoding."""

import base64
import json
import struct
from functools import cache, lru_cache
from types import SimpleNamespace
from typing import Any, NamedTuple

from rosbags.serde import SerdeError
from rosbags.typesys import Stores, TypesysError, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

from fpl_core.bags.messages import COMPRESSED_IMAGE, IMAGE, stamp_ns, stock_types
from fpl_core.errors import UserError

ENCODINGS = ("cdr", "ros1", "json")
_FOXGLOVE = "builtin_interfaces/Time timestamp\nstring frame_id\n"
# Bags from before ROS 2 Iron may store no definitions.
_OTHER_PICTURES = {
    "foxglove_msgs/msg/CompressedImage": _FOXGLOVE + "uint8[] data\nstring format",
    "foxglove_msgs/msg/CompressedVideo": _FOXGLOVE + "uint8[] data\nstring format",
    "foxglove_msgs/msg/RawImage": _FOXGLOVE + "uint32 width\nuint32 height\nstring encoding\nuint32 step\nuint8[] data",
    "ffmpeg_image_transport_msgs/msg/FFMPEGPacket": "std_msgs/Header header\nint32 width\nint32 height\n"
    "string encoding\nuint64 pts\nuint8 flags\nbool is_bigendian\nuint8[] data",
}
PICTURES = (IMAGE, COMPRESSED_IMAGE, *_OTHER_PICTURES)
_STAMPS = struct.Struct(">iI"), struct.Struct("<iI")


@cache
def ros2_name(type_name: str) -> str:
    """One spelling for a type, whether ROS 1, an early ROS 2 or Foxglove named it."""
    parts = type_name.replace("foxglove.", "foxglove_msgs/").split("/")
    return f"{parts[0]}/msg/{parts[1]}" if len(parts) == 2 else type_name


class Topic(NamedTuple):
    name: str
    type: str
    encoding: str
    definition: str = ""


class Record(NamedTuple):
    topic: str
    type: str
    encoding: str
    time_ns: int
    data: bytes
    definition: str = ""

    def decode(self) -> Any:
        if self.encoding not in ENCODINGS:
            raise UserError(unreadable(self.topic, self.encoding))
        kind = ros2_name(self.type)
        try:
            if self.encoding == "json":
                return _from_json(self.data)
            types = _types(self.encoding, kind, self.definition if kind in _OTHER_PICTURES else "")
            deserialise = types.deserialize_cdr if self.encoding == "cdr" else types.deserialize_ros1
            return deserialise(memoryview(self.data), kind)  # A view spares copying a picture.
        except (SerdeError, TypesysError, AssertionError, ValueError, LookupError, TypeError, RecursionError):
            raise UserError(f"A message on {self.topic} is not a valid {self.type}.") from None

    def header_stamp(self) -> int:
        """In ns, for a valid message that starts with a header. Both binary encodings put it in bytes 4 to 12."""
        if self.encoding == "json":
            return stamp_ns(self.decode().timestamp)
        seconds, nanoseconds = _STAMPS[self.encoding == "ros1" or self.data[1] & 1].unpack_from(self.data, 4)
        return seconds * 10**9 + nanoseconds


def unreadable(topic: str, encoding: str) -> str:
    return f'{topic} is stored as "{encoding}", which cannot be decoded. Convert the bag to ROS 2\'s CDR.'


def _from_json(data: bytes) -> SimpleNamespace:
    """One of Foxglove's pictures, with the fields of its ROS twin."""
    fields = json.loads(data)
    stamp = {"sec": 0, "nsec": 0, **(dict(fields).get("timestamp") or {})}
    layout = {"encoding": str, "width": int, "height": int, "step": int} if "step" in fields else {"format": str}
    return SimpleNamespace(
        timestamp=SimpleNamespace(sec=int(stamp["sec"]) % 2**32, nanosec=int(stamp["nsec"]) % 2**32),
        data=base64.b64decode(fields["data"]),
        **{name: kind(fields[name]) for name, kind in layout.items()},
    )


@lru_cache(maxsize=64)
def _types(encoding: str, kind: str, definition: str) -> Typestore:
    if kind not in _OTHER_PICTURES:
        return stock_types() if encoding == "cdr" else _ros1_types()
    types = get_typestore(Stores.ROS2_JAZZY if encoding == "cdr" else Stores.ROS1_NOETIC)
    stated = get_types_from_msg(definition or _OTHER_PICTURES[kind], kind)
    types.register({name: fields for name, fields in stated.items() if name not in types.types})
    return types


@cache
def _ros1_types() -> Typestore:
    return get_typestore(Stores.ROS1_NOETIC)
