"""An episode as a video that a browser plays at true speed."""

import io
from collections.abc import Callable, Sequence
from fractions import Fraction

import av
import numpy as np
from av.video.reformatter import VideoReformatter
from PIL import Image

from fpl_core.episode import Episode
from fpl_core.pictures.images import decode_jpeg

MILLISECOND = Fraction(1, 1000)
SHORTEST_FRAME_S = 1 / 30
Size = tuple[int, int]
Layout = Callable[[Sequence[Size], int], list[tuple[Size, Size]]]
"""From the pictures' sizes and the video's, each picture's size in the video and its top left corner."""


def side_by_side(sizes: Sequence[Size], height: int) -> list[tuple[Size, Size]]:
    return [(size[::-1], corner[::-1]) for size, corner in stacked([size[::-1] for size in sizes], height)]


def stacked(sizes: Sequence[Size], width: int) -> list[tuple[Size, Size]]:
    """The first on top."""
    heights = [2 * max(1, round(down * width / across / 2)) for across, down in sizes]
    return [((width, height), (0, sum(heights[:place]))) for place, height in enumerate(heights)]


def to_mp4(episode: Episode, size: int = 192, layout: Layout = side_by_side) -> bytes:
    """`size` (pixels) is the height of `side_by_side`, or the width of `stacked`."""
    episode = episode.every(SHORTEST_FRAME_S)
    sizes = [decode_jpeg(frames[0]).size for frames in episode.frames.values()]
    # The pictures are joined at their own size, and enlarged in the same step that converts their colours.
    shown = layout(sizes, size)
    scale = max(own[0] / fitted[0] for own, (fitted, _) in zip(sizes, shown, strict=True))
    places, video = layout(sizes, round(size * min(scale, 1))), io.BytesIO()
    canvas, converter = Image.new("RGB", _extent(places)), VideoReformatter()
    with av.open(video, "w", format="mp4") as container:
        stream = container.add_stream("libx264", rate=15, options={"preset": "veryfast", "crf": "24", "g": "15"})
        stream.codec_context.width, stream.codec_context.height = _extent(shown)
        stream.codec_context.time_base = MILLISECOND
        stamps, steps = np.unique(np.round(episode.times * 1000), return_index=True)
        for stamp, step in zip(stamps, steps.tolist(), strict=True):
            for frames, (fitted, corner) in zip(episode.frames.values(), places, strict=True):
                canvas.paste(decode_jpeg(frames[step]).resize(fitted, Image.Resampling.BILINEAR), corner)
            joined = av.VideoFrame.from_image(canvas)
            frame = converter.reformat(joined, *_extent(shown), "yuv420p", interpolation="BICUBIC")
            frame.pts, frame.time_base = int(stamp), MILLISECOND
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return video.getvalue()


def _extent(places: Sequence[tuple[Size, Size]]) -> Size:
    (width, height), (left, top) = places[-1]
    return left + width, top + height
