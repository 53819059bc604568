"""Prepared frames for training, kept on disk so that memory does not grow with the project."""

import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from fpl_core.episode import Episode
from fpl_core.images import prepare_image


def prepare_frames(episode: Episode, cameras: Sequence[str], size: int) -> np.ndarray:
    """uint8 (steps, cameras, size, size, 3)."""
    frames = np.empty((len(episode), len(cameras), size, size, 3), np.uint8)
    for column, camera in enumerate(cameras):
        for step, jpeg in enumerate(episode.frames[camera]):
            frames[step, column] = prepare_image(jpeg, size)
    return frames


class Spill:
    """Arrays written to a nameless file in `folder` and mapped back. It is gone when the process ends."""

    def __init__(self, folder: Path) -> None:
        self._file = tempfile.TemporaryFile(dir=folder)  # noqa: SIM115
        self._places: list[tuple[int, tuple[int, ...], np.dtype]] = []

    def add(self, array: np.ndarray) -> None:
        self._places.append((self._file.tell(), array.shape, array.dtype))
        self._file.write(array.tobytes())

    def arrays(self) -> list[np.ndarray]:
        """Everything added, in order. Nothing can be added afterwards."""
        with self._file:
            self._file.write(b"\0")  # An empty file cannot be mapped.
            self._file.flush()
            whole = np.memmap(self._file, mode="c")
        return [np.ndarray(shape, dtype, whole, offset) for offset, shape, dtype in self._places]
