"""An episode as a video that a browser plays at true speed."""

import io
from fractions import Fraction

import av
import numpy as np
from PIL import Image

from fpl_core.episode import Episode
from fpl_core.images import decode_jpeg

MILLISECOND = Fraction(1, 1000)


def side_by_side(episode: Episode, step: int, height: int) -> Image.Image:
    """Every camera's picture at one step."""
    pictures = [decode_jpeg(frames[step]) for frames in episode.frames.values()]
    widths = [2 * round(picture.width * height / picture.height / 2) for picture in pictures]
    strip = Image.new("RGB", (sum(widths), height))
    for picture, width, left in zip(pictures, widths, np.cumsum([0, *widths]), strict=False):
        strip.paste(picture.resize((width, height), Image.Resampling.BILINEAR), (int(left), 0))
    return strip


def to_mp4(episode: Episode, height: int = 192) -> bytes:
    video = io.BytesIO()
    with av.open(video, "w", format="mp4") as container:
        stream = container.add_stream("libx264", rate=15, options={"preset": "veryfast", "crf": "24", "g": "15"})
        stream.width, stream.height = side_by_side(episode, 0, height).size
        stream.codec_context.time_base = MILLISECOND
        for step, time in enumerate(episode.times):
            frame = av.VideoFrame.from_image(side_by_side(episode, step, height))
            frame.pts, frame.time_base = round(time * 1000), MILLISECOND
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return video.getvalue()
