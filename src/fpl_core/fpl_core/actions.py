"""What a policy sees and what it answers, in DROID's conventions."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from fpl_core.action_spaces import ActionSpace

DROID: ActionSpace = "droid_joint_velocity"
"""Seven unitless joint commands in [-1, 1], not rad/s, then the gripper: 0 open, 1 closed."""

ARM_JOINTS = 7
ACTION_WIDTH = ARM_JOINTS + 1
RATE_HZ = 15
RADIANS_PER_UNIT = 0.2
EXECUTED_STEPS = 8
"""How much of a chunk runs before the next one takes over, as on DROID."""


def steps_between_looks(horizon: int, delay: int, look_every: int) -> int:
    """`look_every`, unless the next chunk takes longer (`delay` ticks) or this one would run out meanwhile."""
    return min(horizon, EXECUTED_STEPS, max(min(look_every, horizon - delay), delay))


def joint_target(measured: np.ndarray, action: np.ndarray) -> np.ndarray:
    """The controller's target (rad) for one tick. It starts from the measurement, never the last target."""
    return measured + RADIANS_PER_UNIT * np.clip(action[:ARM_JOINTS], -1.0, 1.0)


def joint_command(measured: np.ndarray, target: np.ndarray) -> np.ndarray:
    """The inverse of `joint_target`. A target out of one tick's reach keeps its direction."""
    command = (target - measured) / RADIANS_PER_UNIT
    return command / np.maximum(1.0, np.abs(command).max(axis=-1, keepdims=True))


def closes_gripper(action: np.ndarray) -> bool:
    return bool(action[ARM_JOINTS] > 0.5)


@dataclass(frozen=True, slots=True)
class Plan:
    """What the arm will do unless it hears otherwise: the last chunk's rest (steps, 8), from the observation's tick."""

    actions: np.ndarray
    delay: int
    """How many of them will have run before a new chunk can arrive."""

    def __post_init__(self) -> None:
        if self.actions.shape[1:] != (ACTION_WIDTH,) or not np.isfinite(self.actions).all() or self.delay < 0:
            raise ValueError(f"a plan needs rows of {ACTION_WIDTH} finite numbers, and a delay that is not negative")


@dataclass(frozen=True, slots=True)
class Observation:
    """One tick's inputs: a JPEG per camera, joint angles (rad) and the gripper (0 open, 1 closed)."""

    task: str
    frames: Mapping[str, bytes]
    joints: np.ndarray
    gripper: float
    plan: Plan | None = None
    """None while the arm waits for the policy."""
    pictures: Mapping[str, np.ndarray] = field(default_factory=dict)
    """uint8 RGB (height, width, 3), in place of `frames` for cameras whose pictures arrived decoded."""


@dataclass(frozen=True, slots=True)
class ActionChunk:
    """Actions (steps, 8) for consecutive ticks. The first is meant for `observed_at` (s)."""

    actions: np.ndarray
    observed_at: float
    episode: str
    space: str
    targets: Mapping[str, float]
