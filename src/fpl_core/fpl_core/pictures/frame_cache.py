"""Prepared frames on disk, so that training draws any step of any episode without decoding it again."""

import os
import secrets
import shutil
import tempfile
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from hashlib import sha256

import numpy as np

from fpl_core.episode import EpisodeInfo
from fpl_core.errors import UserError
from fpl_core.pictures.images import prepare_image
from fpl_core.progress import note, track
from fpl_core.project import Project

FOLDER = "frames-1"
LIMIT_BYTES = 32 * 2**30
MAX_THREADS, THREADED_SIZE = 8, 128
"""With smaller pictures the time goes on Python itself, which threads cannot share."""


class FrameCache:
    """Random access to `cameras` of `infos`, as `prepare_image` gives them at `size` pixels.

    The folder holds at most `limit_bytes`, and half of the room on its disk; what was used longest ago goes
    first. Episodes that do not fit stay JPEG and are decoded as they are drawn. Forked workers may share one cache.
    """

    def __init__(
        self,
        project: Project,
        infos: Sequence[EpisodeInfo],
        cameras: Sequence[str],
        size: int,
        limit_bytes: int = LIMIT_BYTES,
    ) -> None:
        for info in infos:
            if missing := [camera for camera in cameras if camera not in info.cameras]:
                raise UserError(f"Episode {info.id} has no {missing[0]} camera.")
        self._project, self._infos, self._cameras, self._size = project, list(infos), tuple(cameras), size
        self._folder = project.cache / FOLDER
        self._folder.mkdir(exist_ok=True)
        self._step_bytes = len(cameras) * size * size * 3
        self._files = [self._folder / self._name(info) for info in infos]
        self._jpegs = tempfile.TemporaryFile(dir=self._folder)  # noqa: SIM115
        self._jpeg_ends: dict[int, np.ndarray] = {}
        fitting = self._make_room(limit_bytes)
        if fitting < len(infos):
            note(f"The frame cache holds {fitting} of {len(infos)} episodes; the rest are decoded as they are drawn.")
        pool = ThreadPoolExecutor(min(len(os.sched_getaffinity(0)), MAX_THREADS) if size >= THREADED_SIZE else 1)
        try:
            for _ in track(pool.map(self._provide, range(fitting)), "Preparing frames", fitting):
                pass
        finally:
            pool.shutdown(cancel_futures=True)
        for episode in track(range(fitting, len(infos)), "Reading frames"):
            self._keep_compressed(episode)

    def take(self, episodes: Sequence[int] | np.ndarray, steps: Sequence[int] | np.ndarray) -> np.ndarray:
        """uint8 (samples, cameras, size, size, 3) for pairs of a position in `infos` and a step of that episode."""
        samples = np.empty((len(episodes), len(self._cameras), self._size, self._size, 3), np.uint8)
        for sample, episode, step in zip(samples, map(int, episodes), map(int, steps), strict=True):
            if episode < 0 or not 0 <= step < self._infos[episode].steps:
                raise IndexError(f"episode {episode} has no step {step}")
            if episode in self._jpeg_ends:
                self._decode(episode, step, sample)
            else:
                while not self._read(episode, step, sample):
                    self._prepare(episode)
        return samples

    def _name(self, info: EpisodeInfo) -> str:
        # An id can be used again after its episode is deleted.
        key = info.id, info.recording, info.created.isoformat(), info.steps, self._cameras, self._size
        return f"{sha256(repr(key).encode()).hexdigest()[:24]}.rgb"

    def _make_room(self, limit_bytes: int) -> int:
        """Evict what must go, and say how many of the episodes, from the first, fit."""
        present = {}
        for file in self._folder.iterdir():
            with suppress(FileNotFoundError):  # Another process is at work here too.
                present[file] = file.stat()
        room = shutil.disk_usage(self._folder).free + sum(stat.st_size for stat in present.values())
        limit = min(limit_bytes, room // 2)
        needs = np.cumsum([0, *(info.steps * self._step_bytes for info in self._infos)])
        fitting = int(np.searchsorted(needs, limit, side="right")) - 1
        spare = limit - needs[fitting]
        for file in sorted(present.keys() - self._files[:fitting], key=lambda file: -present[file].st_mtime_ns):
            spare -= present[file].st_size
            if spare < 0:
                file.unlink(missing_ok=True)
        return fitting

    def _frames(self, episode: int) -> list[bytes]:
        frames = self._project.episodes.load(self._infos[episode].id).frames
        if any(len(frames[camera]) != self._infos[episode].steps for camera in self._cameras):
            raise UserError(f"Episode {self._infos[episode].id} does not have the steps that its episode.json states.")
        return [jpeg for step in zip(*(frames[camera] for camera in self._cameras), strict=True) for jpeg in step]

    def _provide(self, episode: int) -> None:
        if self._files[episode].exists():
            self._files[episode].touch()
        else:
            self._prepare(episode)

    def _prepare(self, episode: int) -> None:
        self._folder.mkdir(parents=True, exist_ok=True)
        draft = self._folder / f".{secrets.token_hex(8)}"
        try:
            with draft.open("wb") as file:
                file.writelines(prepare_image(jpeg, self._size).data for jpeg in self._frames(episode))
            draft.replace(self._files[episode])
        finally:
            draft.unlink(missing_ok=True)

    def _read(self, episode: int, step: int, sample: np.ndarray) -> bool:
        """False if the file was deleted or cut short since it was written."""
        try:
            with self._files[episode].open("rb", buffering=0) as file:
                return os.preadv(file.fileno(), [sample.data.cast("B")], step * self._step_bytes) == self._step_bytes
        except FileNotFoundError:
            return False

    def _keep_compressed(self, episode: int) -> None:
        frames = self._frames(episode)
        self._jpeg_ends[episode] = np.cumsum([self._jpegs.tell(), *map(len, frames)])
        self._jpegs.writelines(frames)
        self._jpegs.flush()

    def _decode(self, episode: int, step: int, sample: np.ndarray) -> None:
        ends = self._jpeg_ends[episode][step * len(sample) :]
        for picture, start, end in zip(sample, ends, ends[1:], strict=False):
            picture[:] = prepare_image(os.pread(self._jpegs.fileno(), end - start, start), self._size)
