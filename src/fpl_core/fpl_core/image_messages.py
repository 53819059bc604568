"""Decoding ROS image messages without cv_bridge."""

import io
from typing import Any

import av
import numpy as np
from PIL import Image, UnidentifiedImageError

from fpl_core.errors import UserError, choices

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
    **{f"bayer_{order}8": (1, f"bayer_{order}8") for order in ("rggb", "bggr", "gbrg", "grbg")},
}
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
_DEPTH = ("16uc1", "32fc1")


def is_depth(message: Any) -> bool:
    label = (message.encoding if hasattr(message, "encoding") else message.format).lower()
    return label.startswith(_DEPTH) or "compresseddepth" in label


def decode_image(message: Any, lens: str = "whole") -> Image.Image:
    """A sensor_msgs Image or CompressedImage as RGB. `lens` picks one half of side-by-side stereo."""
    if is_depth(message):
        raise UserError("this is a depth image; choose a colour topic")
    return one_lens(_raw(message) if hasattr(message, "encoding") else _compressed(message.data), lens)


def one_lens(picture: Image.Image, lens: str) -> Image.Image:
    if lens != "whole":
        half = picture.width // 2
        left = 0 if lens == "left" else half
        picture = picture.crop((left, 0, left + half, picture.height))
    return picture if picture.mode == "RGB" else picture.convert("RGB")


def _check_size(width: int, height: int) -> None:
    if not 0 < width * height <= MAX_PIXELS:
        raise UserError(f"a frame of {width}x{height} is empty or above the limit of 8192x4320")


def _compressed(data: Any) -> Image.Image:
    try:
        picture = Image.open(io.BytesIO(data), formats=["JPEG", "PNG"])
        _check_size(*picture.size)
        picture.load()
    except (UnidentifiedImageError, OSError, SyntaxError, Image.DecompressionBombError):
        raise UserError(f"its {len(data)} bytes are not a whole JPEG or PNG picture") from None
    return picture


def _raw(message: Any) -> Image.Image:
    width, height, encoding = message.width, message.height, message.encoding.lower()
    _check_size(width, height)
    depth = 2 if encoding in _SIXTEEN_BIT else 1
    layouts, narrow = _PACKED | _CONVERTED, _SIXTEEN_BIT.get(encoding, encoding)
    if narrow not in layouts:
        raise UserError(f'encoding "{encoding}" is not supported. ' + choices(encoding, layouts, most=20))
    pixel_bytes, layout = layouts[narrow]
    row_bytes = width * pixel_bytes * depth
    if message.step < row_bytes or len(message.data) < height * message.step:
        raise UserError(
            f"a {width}x{height} {encoding} frame needs {height * max(message.step, row_bytes)} bytes "
            f"in rows of {row_bytes}, but has {len(message.data)} in rows of {message.step}"
        )
    rows = np.frombuffer(message.data, np.uint8, height * message.step).reshape(height, -1)[:, :row_bytes]
    if depth == 2:
        rows = rows[:, (0 if message.is_bigendian else 1) :: 2]
    rows = np.ascontiguousarray(rows)
    if narrow in _PACKED:
        return Image.frombytes("L" if layout == "L" else "RGB", (width, height), rows.data, "raw", layout)
    frame = av.VideoFrame(width, height, layout)
    plane = frame.planes[0]
    np.frombuffer(memoryview(plane), np.uint8).reshape(height, -1)[:, : rows.shape[1]] = rows
    return frame.to_image()
