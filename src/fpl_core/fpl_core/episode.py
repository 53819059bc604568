"""An episode: everything that one attempt recorded, on one clock."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from fpl_core.actions import ACTION_WIDTH, ARM_JOINTS
from fpl_core.episode_info import NAME_PATTERN as NAME_PATTERN
from fpl_core.episode_info import EpisodeInfo as EpisodeInfo
from fpl_core.errors import UserError
from fpl_core.spool import Frames

MAX_DURATION_S = 3600.0
SAME_TIME = 1e-3
"""Stamps this close (s) are the same instant: they differ only by rounding."""


@dataclass(frozen=True, slots=True)
class Episode:
    """One row per step. `times` are seconds from the first step; frames stay JPEG until they are needed."""

    info: EpisodeInfo
    times: np.ndarray
    frames: Mapping[str, Sequence[bytes]] = field(default_factory=dict)
    joints: np.ndarray | None = None
    gripper: np.ndarray | None = None
    actions: np.ndarray | None = None
    state: np.ndarray | None = None

    def __post_init__(self) -> None:
        steps = len(self.times)
        if steps == 0 or (np.diff(self.times) <= 0).any():
            raise ValueError("an episode needs at least one step, and times that increase")
        widths = {
            "joints": (ARM_JOINTS,),
            "gripper": (),
            "actions": (ACTION_WIDTH,),
            "state": (len(self.info.state_names),),
        }
        for name, width in widths.items():
            values = getattr(self, name)
            if values is not None and (values.shape != (steps, *width) or not np.isfinite(values).all()):
                raise ValueError(f"expected finite {name} of shape {(steps, *width)}, got {values.shape}")
        if any(len(frames) != steps for frames in self.frames.values()):
            raise ValueError(f"expected {steps} frames from each camera")
        if (self.actions is None) != (self.info.action_space is None):
            raise ValueError("actions and their action space come together")
        sizes = {"steps": steps, "duration_s": round(float(self.times[-1]), 6), "cameras": tuple(self.frames)}
        object.__setattr__(self, "info", self.info.model_copy(update=sizes))

    def __len__(self) -> int:
        return len(self.times)

    def take(self, steps: np.ndarray) -> "Episode":
        """The given steps, with time counted from the first of them."""
        return self.rearranged(steps, self.times[steps] - self.times[steps[0]])

    def at_rate(self, hertz: float) -> "Episode":
        """On an even grid, each step holding the latest values."""
        times = grid(self.times[-1], 1 / hertz)
        return self.rearranged(latest_at(self.times, times), times)

    def rearranged(self, steps: np.ndarray, times: np.ndarray) -> "Episode":
        columns = {name: getattr(self, name) for name in ("joints", "gripper", "actions", "state")}
        return replace(
            self,
            times=times,
            frames={camera: _at(frames, steps) for camera, frames in self.frames.items()},
            **{name: values[steps] for name, values in columns.items() if values is not None},
        )

    def between(self, start: float, end: float) -> "Episode":
        steps = steps_within(self.times, start, end)
        if not steps.size:
            raise UserError(
                f"Episode {self.info.id} lasts {self.info.duration_s:.1f} s and has nothing from {start} to {end} s."
            )
        return self.take(steps)

    def first(self, seconds: float) -> "Episode":
        return self.between(0.0, seconds)

    def every(self, seconds: float) -> "Episode":
        """One step per `seconds`, and always the last: the outcome is there."""
        grid = np.arange(0.0, self.times[-1], seconds)
        return self.take(np.unique(np.append(np.searchsorted(self.times, grid - SAME_TIME), len(self) - 1)))


def steps_within(times: np.ndarray, start: float, end: float) -> np.ndarray:
    return np.flatnonzero((times >= start - SAME_TIME) & (times <= end + SAME_TIME))


def grid(seconds: float, tick: float) -> np.ndarray:
    """0, tick, 2 tick and so on, up to `seconds`."""
    return np.arange(int((seconds + SAME_TIME) / tick) + 1) * tick


def _at(frames: Sequence[bytes], steps: np.ndarray) -> Sequence[bytes]:
    return frames.take(steps) if isinstance(frames, Frames) else [frames[step] for step in steps]


def latest_at(stamps: np.ndarray, times: np.ndarray) -> np.ndarray:
    """For each of `times`, the index of the newest of the sorted `stamps`; before the first, the first."""
    return np.maximum(np.searchsorted(stamps, times + SAME_TIME, side="right") - 1, 0)
