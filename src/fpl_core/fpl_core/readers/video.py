"""A plain video as an episode with one camera."""

import math
from pathlib import Path

import av
import numpy as np

from fpl_core.actions import RATE_HZ
from fpl_core.episode import MAX_DURATION_S, Episode, EpisodeInfo
from fpl_core.errors import UserError
from fpl_core.images import encode_jpeg

VIDEO_SUFFIXES = (".mp4", ".mov", ".mkv", ".avi", ".webm")


def read_video(path: Path, info: EpisodeInfo) -> Episode:
    """Frames keep their own times. A video faster than the robot's rate is thinned out to it."""
    stamps: list[float] = []
    frames: list[bytes] = []
    try:
        with av.open(str(path.resolve())) as container:
            if not container.streams.video:
                raise UserError(f"{path} has no video stream.")
            last_tick = -1
            for frame in container.decode(video=0):
                elapsed = frame.time - (stamps[0] if stamps else frame.time)
                if elapsed > MAX_DURATION_S:
                    raise UserError(f"{path} is longer than the limit of {MAX_DURATION_S:.0f} s. Cut it up.")
                if (tick := math.floor(elapsed * RATE_HZ + 0.1)) > last_tick:
                    last_tick = tick
                    stamps.append(frame.time)
                    frames.append(encode_jpeg(frame.to_image().rotate(frame.rotation, expand=True)))
    except av.FFmpegError as error:
        raise UserError(f"{path} cannot be read as a video: {error.strerror}.") from None
    if not frames:
        raise UserError(f"{path} has no frames.")
    return Episode(info, np.array(stamps) - stamps[0], {"exterior": frames})
