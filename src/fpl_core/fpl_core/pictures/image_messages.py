"""Decoding ROS image messages without cv_bridge."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import av
import numpy as np
from PIL import Image, UnidentifiedImageError

from fpl_core.errors import UserError, choices
from fpl_core.pictures.images import encode_jpeg

MAX_PIXELS = 8192 * 4320

# Encoding: bytes per pixel, and the layout's name in Pillow.
_PACKED = {
    "rgb8": (3, "RGB"),
    "bgr8": (3, "BGR"),
    "8uc3": (3, "BGR"),
    "rgba8": (4, "RGBX"),
    "bgra8": (4, "BGRX"),
    "8uc4": (4, "BGRX"),
    "mono8": (1, "L"),
    "8uc1": (1, "L"),
}
# Encoding: bytes per pixel, and the layout's name in FFmpeg.
_CONVERTED = {
    "yuv422": (2, "uyvy422"),
    "uyvy": (2, "uyvy422"),
    "yuv422_yuy2": (2, "yuyv422"),
    "yuyv": (2, "yuyv422"),
    "yuy2": (2, "yuyv422"),
    **{f"bayer_{order}8": (1, f"bayer_{order}8") for order in ("rggb", "bggr", "gbrg", "grbg")},
}
# Encoding: the layout's name in FFmpeg, and the bytes of colour per byte of brightness, which follow it.
_PLANAR = {"nv12": ("nv12", 0.5), "nv21": ("nv21", 0.5), "nv24": ("nv24", 2.0)}
_SIXTEEN_BIT = {
    name: name.replace("16", "8")
    for name in (
        "mono16",
        "rgb16",
        "bgr16",
        "rgba16",
        "bgra16",
        *(f"{b[:-1]}16" for b in _CONVERTED if "bayer" in b),
    )
}
_DEPTH = ("16uc1", "16sc1", "32fc1", "64fc1")
_PNG, _PNG_END, _JPEG, _JPEG_END = b"\x89PNG", b"IEND", b"\xff\xd8\xff", b"\xff\xd9"
_VIDEO_CODECS = {"264": "h264", "265": "hevc", "hevc": "hevc", "vp9": "vp9", "av1": "libdav1d"}


def label(message: Any) -> str:
    """What the publisher calls the encoding."""
    return message.encoding if hasattr(message, "encoding") else message.format


def is_depth(message: Any) -> bool:
    return label(message).lower().startswith(_DEPTH) or "compresseddepth" in label(message).lower()


def is_grey(message: Any) -> bool:
    return label(message).lower().startswith(("mono", "8uc1"))


def video_codec(message: Any) -> str | None:
    """FFmpeg's decoder, if the message is a packet of a video and so no picture by itself."""
    start = bytes(message.data[:4])
    if hasattr(message, "step") or start.startswith((_JPEG, _PNG)):
        return None
    named = next((codec for word, codec in _VIDEO_CODECS.items() if word in label(message).lower()), None)
    return named or ("h264" if start == b"\0\0\0\1" and not is_depth(message) else None)


def decode_image(message: Any, lens: str = "whole") -> Image.Image:
    """A sensor_msgs Image or CompressedImage as RGB. `lens` picks one half of side-by-side stereo."""
    if is_depth(message):
        raise UserError("this is a depth image; choose a colour topic")
    if hasattr(message, "step"):
        return one_lens(_raw(message), lens)
    with _opened(message.data) as picture:
        return one_lens(_eight_bit(picture), lens)


def to_jpeg(message: Any, lens: str, longest_side: int) -> bytes:
    """The picture as episodes store it. A JPEG is decoded at no more than the size needed, and kept if it fits."""
    if hasattr(message, "step") or bytes(message.data[:3]) != _JPEG:
        return encode_jpeg(decode_image(message, lens), longest_side)
    with _opened(message.data) as picture:
        scale = longest_side / max(picture.width if lens == "whole" else picture.width / 2, picture.height)
        picture.draft("RGB", (max(1, int(picture.width * scale)), max(1, int(picture.height * scale))))
        picture.load()
        if scale >= 1 and lens == "whole" and picture.mode == "RGB":
            return bytes(message.data)
        return encode_jpeg(one_lens(picture, lens), longest_side)


def decode_depth(message: Any) -> np.ndarray:
    """(height, width) in the stored units."""
    if hasattr(message, "step"):
        bits, kind = message.encoding[:2], {"u": "u", "s": "i", "f": "f"}[message.encoding[2].lower()]
        pixel = np.dtype(f"{'>' if _is_big_endian(message) else '<'}{kind}{int(bits) // 8}")
        return _rows(message, message.width * pixel.itemsize, message.height).view(pixel)
    data = bytes(message.data)
    with _opened(data[max(0, data.find(_PNG, 0, 32)) :]) as picture:  # A header comes before the PNG.
        return np.asarray(picture)


def check_whole(message: Any) -> None:
    """Refuse a frame that is plainly too short, without the cost of decoding it."""
    if hasattr(message, "step"):
        _layout(message)
        return
    data = bytes(message.data)
    if not (data.startswith(_JPEG) and data.rfind(_JPEG_END) > 0) and not (_PNG in data[:4] and _PNG_END in data[-64:]):
        raise UserError(_not_a_picture(data))


def one_lens(picture: Image.Image, lens: str) -> Image.Image:
    if lens != "whole":
        half = picture.width // 2
        left = 0 if lens == "left" else half
        picture = picture.crop((left, 0, left + half, picture.height))
    return picture if picture.mode == "RGB" else picture.convert("RGB")


def check_size(width: int, height: int) -> None:
    if not 0 < width * height <= MAX_PIXELS:
        raise UserError(f"a frame of {width}x{height} is empty or above the limit of 8192x4320")


def _not_a_picture(data: Any) -> str:
    return f"its {len(data)} bytes are not a whole JPEG or PNG picture"


@contextmanager
def _opened(data: Any) -> Iterator[Image.Image]:
    try:
        picture = Image.open(io.BytesIO(data), formats=["JPEG", "PNG"])
        check_size(*picture.size)
        yield picture
    except (UnidentifiedImageError, OSError, SyntaxError, ValueError, Image.DecompressionBombError):
        raise UserError(_not_a_picture(data)) from None


def _eight_bit(picture: Image.Image) -> Image.Image:
    picture.load()
    # Pillow would clip 16 bits at 255, which turns the picture white.
    return Image.fromarray((np.asarray(picture) >> 8).astype(np.uint8)) if picture.mode.startswith("I") else picture


def _is_big_endian(message: Any) -> bool:
    return bool(getattr(message, "is_bigendian", False))


def _rows(message: Any, row_bytes: int, count: int) -> np.ndarray:
    """The rows without their padding. Nothing is copied."""
    check_size(message.width, message.height)
    if message.step < row_bytes or len(message.data) < count * message.step:
        raise UserError(
            f"a {message.width}x{message.height} {message.encoding} frame needs {count * max(message.step, row_bytes)} "
            f"bytes in rows of {row_bytes}, but has {len(message.data)} in rows of {message.step}"
        )
    return np.frombuffer(message.data, np.uint8, count * message.step).reshape(count, -1)[:, :row_bytes]


def _layout(message: Any) -> tuple[str, np.ndarray]:
    """The name of the encoding's 8-bit form, and the rows in that form."""
    encoding = message.encoding.lower()
    if encoding in _PLANAR:
        return encoding, _rows(message, message.width, message.height + int(message.height * _PLANAR[encoding][1]))
    layouts, narrow = _PACKED | _CONVERTED, _SIXTEEN_BIT.get(encoding, encoding)
    if narrow not in layouts:
        raise UserError(f'encoding "{encoding}" is not supported. ' + choices(encoding, layouts | _PLANAR, most=24))
    if encoding not in _SIXTEEN_BIT:
        return narrow, _rows(message, message.width * layouts[narrow][0], message.height)
    rows = _rows(message, message.width * layouts[narrow][0] * 2, message.height)
    return narrow, rows[:, (0 if _is_big_endian(message) else 1) :: 2]


def _raw(message: Any) -> Image.Image:
    encoding, rows = _layout(message)
    width, height = message.width, message.height
    if encoding in _PACKED:
        layout, pixels = _PACKED[encoding][1], np.ascontiguousarray(rows).data
        return Image.frombytes("L" if layout == "L" else "RGB", (width, height), pixels, "raw", layout)
    if width % 2 or (height % 2 and (encoding in _PLANAR or "bayer" in encoding)):
        raise UserError(f"a {encoding} frame cannot have an odd size such as {width}x{height}")
    frame = av.VideoFrame(width, height, _PLANAR[encoding][0] if encoding in _PLANAR else _CONVERTED[encoding][1])
    for plane, part in zip(frame.planes, (rows[:height], rows[height:]), strict=False):
        part = part.reshape(plane.height, -1)
        np.frombuffer(memoryview(plane), np.uint8).reshape(plane.height, -1)[:, : part.shape[1]] = part
    return frame.to_image()
