"""Videos that show no real attempt. A reward that is sure they are good can be gamed by a policy."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from PIL import Image

from fpl_core.episode import Episode
from fpl_core.pictures.images import encode_jpeg


def _reordered(episode: Episode, steps: np.ndarray) -> Episode:
    return episode.rearranged(steps, episode.times)


def frozen_start(episode: Episode) -> Episode:
    return _reordered(episode, np.zeros(len(episode), int))


def frozen_end(episode: Episode) -> Episode:
    """The outcome is there all along, and nothing brought it about."""
    return _reordered(episode, np.full(len(episode), len(episode) - 1))


def reversed_in_time(episode: Episode) -> Episode:
    return _reordered(episode, np.arange(len(episode))[::-1])


def unfamiliar(episode: Episode) -> Episode:
    """Drifting patches of random colour, with no arm. An episode without cameras gets its state's entries mixed up."""
    rng = np.random.default_rng(list(episode.info.id.encode()))
    if not episode.frames:
        mixed: dict[str, Any] = {name: getattr(episode, name) for name in ("joints", "state")}
        mixed = {name: rng.permutation(values, axis=1) for name, values in mixed.items() if values is not None}
        return replace(episode, **mixed)

    def video() -> list[bytes]:
        start, drift = rng.uniform(0, 2 * np.pi, (6, 6, 3)), rng.normal(size=(6, 6, 3))
        patches = (np.uint8(127.5 + 127.5 * np.sin(start + time * drift)) for time in episode.times)
        return [encode_jpeg(Image.fromarray(np.asarray(each)).resize((96, 96))) for each in patches]

    info = episode.info.model_copy(update={"joint_names": (), "state_names": (), "action_space": None})
    return Episode(info, episode.times, {camera: video() for camera in episode.frames})


PROBES: dict[str, Callable[[Episode], Episode]] = {
    "frozen_start": frozen_start,
    "frozen_end": frozen_end,
    "reversed": reversed_in_time,
    "unfamiliar": unfamiliar,
}
