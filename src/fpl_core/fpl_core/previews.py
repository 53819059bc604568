"""An episode as a video that a browser plays at true speed."""

import io
from collections.abc import Callable
from fractions import Fraction

import av
import numpy as np
from PIL import Image

from fpl_core.episode import Episode
from fpl_core.images import decode_jpeg

MILLISECOND = Fraction(1, 1000)
SHORTEST_FRAME_S = 1 / 30
Layout = Callable[[Episode, int, int], Image.Image]


def side_by_side(episode: Episode, step: int, height: int) -> Image.Image:
    """Every camera's picture at one step."""
    pictures = [decode_jpeg(frames[step]) for frames in episode.frames.values()]
    widths = [2 * round(picture.width * height / picture.height / 2) for picture in pictures]
    strip = Image.new("RGB", (sum(widths), height))
    for picture, width, left in zip(pictures, widths, np.cumsum([0, *widths]), strict=False):
        strip.paste(picture.resize((width, height), Image.Resampling.BILINEAR), (int(left), 0))
    return strip


def stacked(episode: Episode, step: int, width: int) -> Image.Image:
    """Every camera's picture at one step, the first on top."""
    pictures = [decode_jpeg(frames[step]) for frames in episode.frames.values()]
    heights = [2 * max(1, round(picture.height * width / picture.width / 2)) for picture in pictures]
    column = Image.new("RGB", (width, sum(heights)))
    for picture, height, top in zip(pictures, heights, np.cumsum([0, *heights]), strict=False):
        column.paste(picture.resize((width, height), Image.Resampling.BICUBIC), (0, int(top)))
    return column


def to_mp4(episode: Episode, size: int = 192, layout: Layout = side_by_side) -> bytes:
    """`size` (pixels) is the height of `side_by_side`, or the width of `stacked`."""
    episode = episode.every(SHORTEST_FRAME_S)
    video = io.BytesIO()
    with av.open(video, "w", format="mp4") as container:
        stream = container.add_stream("libx264", rate=15, options={"preset": "veryfast", "crf": "24", "g": "15"})
        stream.width, stream.height = layout(episode, 0, size).size
        stream.codec_context.time_base = MILLISECOND
        stamps, steps = np.unique(np.round(episode.times * 1000), return_index=True)
        for stamp, step in zip(stamps, steps, strict=True):
            frame = av.VideoFrame.from_image(layout(episode, step, size))
            frame.pts, frame.time_base = int(stamp), MILLISECOND
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return video.getvalue()
