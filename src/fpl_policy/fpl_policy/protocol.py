"""openpi's wire format: msgpack over a WebSocket, with its own encoding of arrays."""

from typing import Any, Literal

import msgpack
import numpy as np
from pydantic import Field, PositiveInt

from fpl_core.interfaces import PolicySpec
from fpl_policy.normalisation import Statistics

IMAGE_SIZE = 224
MAX_MESSAGE_BYTES = 16 * 2**20
JOINTS = "observation/joint_position"
GRIPPER = "observation/gripper_position"
PROMPT = "prompt"
OURS = "fpl"
"""The key under which this suite adds to the handshake and to requests. Stock openpi ignores it."""
KEY_VARIABLE = "FPL_API_KEY"

_DROID_CAMERAS = {"exterior": "observation/exterior_image_1_left", "wrist": "observation/wrist_image_left"}


class Handshake(PolicySpec):
    """What this suite's server says first. A stock one says nothing, not even which actions it gives."""

    format: Literal[1] = 1
    horizon: PositiveInt | None = None
    image_size: int = Field(IMAGE_SIZE, gt=0, le=1024)
    statistics: Statistics | None = None
    sha256: str = ""


def camera_key(camera: str) -> str:
    return _DROID_CAMERAS.get(camera, f"observation/{camera}_image")


def _encode(value: Any) -> dict[bytes, Any]:
    if isinstance(value, np.ndarray):
        return {b"__ndarray__": True, b"data": value.tobytes(), b"dtype": value.dtype.str, b"shape": value.shape}
    return {b"__npgeneric__": True, b"data": value.item(), b"dtype": value.dtype.str}


def _decode(value: dict[Any, Any]) -> Any:
    if b"__ndarray__" in value:
        return np.frombuffer(value[b"data"], value[b"dtype"]).reshape(value[b"shape"])
    return value[b"data"] if b"__npgeneric__" in value else value


def pack(message: Any) -> bytes:
    return msgpack.packb(message, default=_encode)


def unpack(data: bytes) -> dict[str, Any]:
    """Raises ValueError for anything but a well-formed map."""
    try:
        message = msgpack.unpackb(data, object_hook=_decode)
    except (TypeError, KeyError, SyntaxError, msgpack.UnpackException) as error:
        raise ValueError(f"malformed message ({error})") from None
    if not isinstance(message, dict):
        raise ValueError("the message is not a map")
    return message
