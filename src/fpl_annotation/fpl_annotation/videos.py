"""Episodes as videos in the project's cache, each made the first time that it is asked for."""

import threading
from pathlib import Path

from fpl_core.episode import EpisodeInfo
from fpl_core.errors import UserError
from fpl_core.pictures.images import decode_jpeg
from fpl_core.pictures.previews import SHORTEST_FRAME_S, stacked, to_mp4
from fpl_core.project import Project
from fpl_core.store.files import write_whole

MIN_WIDTH, MAX_WIDTH = 192, 640


def frame_seconds(info: EpisodeInfo) -> float:
    return max(info.duration_s / max(info.steps - 1, 1), SHORTEST_FRAME_S)


class Videos:
    def __init__(self, project: Project) -> None:
        self._project = project
        self._making: dict[str, threading.Lock] = {}

    def path(self, info: EpisodeInfo) -> Path:
        if not info.cameras:
            raise UserError(f"Episode {info.id} has no camera, so there is nothing to watch.")
        path = self._project.cache / f"video-1-{info.id}.mp4"
        with self._making.setdefault(info.id, threading.Lock()):
            if path.is_symlink() or not path.is_file():  # A link could lead out of the project.
                episode = self._project.episodes.load(info.id)
                width = max(decode_jpeg(frames[0]).width for frames in episode.frames.values())
                write_whole(path, to_mp4(episode, min(max(width, MIN_WIDTH), MAX_WIDTH) // 2 * 2, stacked))
        return path
