"""An episode's frames as a model reads them."""

from collections.abc import Sequence

import numpy as np

from fpl_core.episode import Episode
from fpl_core.pictures.images import prepare_image


def prepare_frames(episode: Episode, cameras: Sequence[str], size: int) -> np.ndarray:
    """uint8 (steps, cameras, size, size, 3)."""
    frames = np.empty((len(episode), len(cameras), size, size, 3), np.uint8)
    for column, camera in enumerate(cameras):
        for step, jpeg in enumerate(episode.frames[camera]):
            frames[step, column] = prepare_image(jpeg, size)
    return frames
