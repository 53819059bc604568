"""Pictures as every stage sees them: one JPEG encoding, one preparation for training and deployment."""

import io

import numpy as np
from PIL import Image

JPEG_QUALITY = 90


def encode_jpeg(picture: Image.Image, longest_side: int = 320) -> bytes:
    """Shrink `picture` to fit `longest_side`, never enlarging it, and compress it."""
    scale = longest_side / max(picture.size)
    if scale < 1:
        size = (max(1, round(picture.width * scale)), max(1, round(picture.height * scale)))
        picture = picture.resize(size, Image.Resampling.BILINEAR, reducing_gap=1.0)
    buffer = io.BytesIO()
    picture.save(buffer, "JPEG", quality=JPEG_QUALITY)
    return buffer.getvalue()


def decode_jpeg(jpeg: bytes) -> Image.Image:
    return _in_rgb(Image.open(io.BytesIO(jpeg)))


def _in_rgb(picture: Image.Image) -> Image.Image:
    picture.load()
    return picture if picture.mode == "RGB" else picture.convert("RGB")


def prepare_image(jpeg: bytes, size: int) -> np.ndarray:
    """RGB (size, size, 3), undistorted and centred on black, as DROID policies expect."""
    picture = Image.open(io.BytesIO(jpeg))
    ratio = max(picture.size) / size
    width, height = max(1, int(picture.width / ratio)), max(1, int(picture.height / ratio))
    picture.draft("RGB", (width, height))  # The decoder skips detail that the resize would discard.
    square = np.zeros((size, size, 3), np.uint8)
    top, left = (size - height) // 2, (size - width) // 2
    resized = _in_rgb(picture).resize((width, height), Image.Resampling.BILINEAR)
    square[top : top + height, left : left + width] = np.asarray(resized)
    return square
