"""Video files: as an episode with one camera, and as the frames of other formats."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

import av
import numpy as np
from av.video.reformatter import VideoReformatter
from PIL import Image

from fpl_core.actions import RATE_HZ
from fpl_core.cell.robot import Camera
from fpl_core.episode import SAME_TIME, Episode, EpisodeInfo
from fpl_core.errors import UserError
from fpl_core.pictures.image_messages import check_size, one_lens
from fpl_core.pictures.images import encode_jpeg
from fpl_core.readers.source import Facts, ImportOptions, Source, check_duration, picture_facts
from fpl_core.spool import Frames
from fpl_core.store.models import file_hash

VIDEO_SUFFIXES = (".mp4", ".m4v", ".mov", ".mkv", ".avi", ".webm")
# A playlist under a video's name would have FFmpeg open other files and addresses.
_PLAIN_FILES = {"protocol_whitelist": "file", "format_whitelist": "mov,mp4,matroska,webm,avi"}
# Before 19, which has no build for Humble's Python, PyAV refuses a video whose title is not UTF-8.
_ANY_TITLE: dict[str, Any] = {"metadata_errors": "ignore"} if int(av.__version__.partition(".")[0]) < 19 else {}


@contextmanager
def open_video(path: Path) -> Iterator[av.container.InputContainer]:
    try:
        with av.open(str(path.resolve()), container_options=_PLAIN_FILES, **_ANY_TITLE) as container:
            if not container.streams.video:
                raise UserError(f"{path} has no video stream.")
            if not (codec := container.streams.video[0].codec_context):
                raise UserError(f"{path} needs a decoder that this FFmpeg lacks. Convert it to H.264.")
            check_size(codec.width or 1, codec.height or 1)
            yield container
    except av.FFmpegError as error:
        raise UserError(f"{path} cannot be read as a video: {error.strerror}.") from None


def frames_from(container: av.container.InputContainer, start: float = 0.0) -> Iterator[tuple[float, av.VideoFrame]]:
    """Frames and their times (s from the video's beginning), from the key frame before `start`."""
    stream = container.streams.video[0]
    origin, unit = stream.start_time or 0, stream.time_base or 1
    if start > 0:
        container.seek(origin + int(start / unit), stream=stream)
    for index, frame in enumerate(container.decode(stream)):
        yield (
            float(index / (stream.average_rate or RATE_HZ) if frame.pts is None else (frame.pts - origin) * unit),
            frame,
        )


class Shrinker:
    """Turns one video's frames into JPEGs. Setting FFmpeg's scaler up costs more than a frame, so it is kept."""

    def __init__(self, settings: Camera) -> None:
        self._lens, self._side, self._scaler = settings.lens, settings.longest_side, VideoReformatter()

    def __call__(self, frame: av.VideoFrame) -> bytes:
        check_size(frame.width, frame.height)
        scale = min(1.0, self._side / max(frame.width / (1 if self._lens == "whole" else 2), frame.height))
        width, height = max(1, round(frame.width * scale)), max(1, round(frame.height * scale))
        pixels = self._scaler.reformat(frame, width, height, "rgb24", interpolation="AREA").to_ndarray()
        picture = Image.fromarray(pixels).rotate(frame.rotation, expand=True)
        return encode_jpeg(one_lens(picture, self._lens), self._side)


def video_facts(path: Path, start: float = 0.0) -> Facts:
    with open_video(path) as container:
        stream = container.streams.video[0]
        first = next((frame for time, frame in frames_from(container, start) if time >= start - SAME_TIME), None)
        if first is None:
            raise UserError(f"{path} has no frames.")
        count = stream.frames or 1 + sum(packet.size > 0 for packet in container.demux(stream))
        picture = first.to_image().rotate(first.rotation, expand=True)
        return {"type": f"video/{stream.codec_context.codec.canonical_name}", "count": count, **picture_facts(picture)}


class VideoSource(Source):
    kind = "video"

    def __init__(self, path: Path, options: ImportOptions) -> None:
        super().__init__(path, options)
        self.name = path.stem

    @cached_property
    def _hash(self) -> str:
        return file_hash(self.path)

    def recording(self) -> str:
        return self._hash

    def topics(self) -> dict[str, Facts]:
        return {"video": video_facts(self.path)}

    def read(self, info: EpisodeInfo) -> Episode:
        """Frames keep their own times. A video faster than the robot's rate is thinned out to it."""
        start, end = info.span or (0.0, math.inf)
        shrink = Shrinker(Camera(longest_side=self.options.camera("exterior").longest_side))
        times: list[float] = []
        flags = []

        def kept(container: av.container.InputContainer) -> Iterator[bytes]:
            last_tick, length = -1, (container.duration or 0) / av.time_base
            check_duration(min(end, length) - start, "the video")
            try:
                for time, frame in frames_from(container, start):
                    if time > end + SAME_TIME:
                        return
                    elapsed = time - (times[0] if times else time)
                    check_duration(elapsed, "the video")
                    if time >= start - SAME_TIME and (tick := math.floor(elapsed * RATE_HZ + 0.1)) > last_tick:
                        last_tick = tick
                        times.append(time)
                        yield shrink(frame)
            except av.InvalidDataError:
                flags.append("the video is damaged; what came before was read")
            if times and not flags and len(container.streams) == 1 and times[-1] < length - 2.0:
                flags.append(f"the video ends at {times[-1]:.1f} s of {length:.1f} s")

        with open_video(self.path) as container:
            frames = Frames.of(kept(container))
        if not times:
            raise UserError(f"{self.path} has no frames" + (f" from {start:g} to {end:g} s." if info.span else "."))
        return Episode(
            info.model_copy(update={"flags": tuple(flags)}), np.array(times) - times[0], {"exterior": frames}
        )
