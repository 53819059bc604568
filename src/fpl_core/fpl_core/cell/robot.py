"""The robot config: every topic name, joint name, limit and rate, in one validated place."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field, PositiveFloat, model_validator

from fpl_core.actions import RADIANS_PER_UNIT
from fpl_core.cell import kinematics
from fpl_core.cell.objects import MAX_OBJECTS, ObjectName
from fpl_core.documents import Document, parse, read_yaml
from fpl_core.errors import UserError, choices

CONFIG = Path(__file__).parents[1] / "config"
SHIPPED_ROBOTS = ("sim", "droid", "droid_franka_hand")

PerJoint = Annotated[tuple[float, ...], Field(min_length=7, max_length=7)]
Point = tuple[float, float, float]
RosName = Annotated[str, Field(pattern=r"^/?[A-Za-z_]\w*(/[A-Za-z_]\w*)*$")]
CameraName = Annotated[str, Field(pattern=r"^[a-z][a-z0-9_]*$")]


class Arm(Document):
    address: str
    joints: Annotated[tuple[str, ...], Field(min_length=7, max_length=7)]
    home: PerJoint
    tool_length: float = Field(ge=0, le=0.5)
    controller: RosName
    state_topic: RosName
    wrench_topic: RosName
    mode_topic: RosName | None = None
    """A FrankaRobotState, which says whether the robot follows its controller."""
    teleop_topic: RosName | None = None
    """Where teleoperation sends joint targets, if not to our controller."""
    base_frame: str = "fr3_link0"

    @property
    def command_topic(self) -> str:
        return f"{self.controller}/joint_trajectory"


class Gripper(Document):
    driver: Literal["robotiq", "franka_hand", "topic"]
    port: str
    joint: str
    open: float
    closed: float
    state_topic: RosName
    action: RosName
    action_type: Literal["ParallelGripperCommand", "GripperCommand"]
    max_effort: PositiveFloat
    teleop_topic: RosName = "teleop/gripper"

    @model_validator(mode="after")
    def _moves(self) -> "Gripper":
        if self.open == self.closed:
            raise ValueError("open and closed must differ")
        return self

    def closure(self, position: Any) -> Any:
        """The driver's joint position as DROID's 0 (open) to 1 (closed)."""
        return np.clip((position - self.open) / (self.closed - self.open), 0.0, 1.0)

    def position(self, closure: float) -> float:
        return self.open + closure * (self.closed - self.open)


class Camera(Document):
    driver: Literal["zed2", "zed2i", "zedm", "v4l2", "topic"] = "topic"
    topic: RosName = "image_raw"
    device: str = "/dev/video0"
    serial_number: int = 0
    lens: Literal["whole", "left", "right"] = "whole"
    longest_side: int = Field(320, ge=32, le=1920)


class Box(Document):
    low: Point
    high: Point

    @model_validator(mode="after")
    def _has_volume(self) -> "Box":
        if any(low >= high for low, high in zip(self.low, self.high, strict=True)):
            raise ValueError("low must be below high in x, y and z")
        return self


class EnvelopeLimits(Document):
    action_scale: float = Field(gt=0, le=1)
    lower: PerJoint
    upper: PerJoint
    max_speed: Annotated[tuple[PositiveFloat, ...], Field(min_length=7, max_length=7)]
    max_acceleration: float = Field(ge=2, le=10)
    max_force: PositiveFloat
    workspace: Box
    keep_out: dict[str, Box]

    @model_validator(mode="after")
    def _within_the_arm(self) -> "EnvelopeLimits":
        bounds = np.stack([kinematics.LOWER, self.lower, self.upper, kinematics.UPPER])
        if (wrong := np.flatnonzero((np.diff(bounds, axis=0) < 0).any(axis=0))).size:
            low, *_, high = bounds[:, wrong[0]]
            raise ValueError(f"joint {wrong[0] + 1} needs {low} <= lower <= upper <= {high}")
        return self


class Timeouts(Document):
    """How old each input may be (s) before the arm stops or a recording is flagged."""

    joints: PositiveFloat = 0.15
    gripper: PositiveFloat = 0.5
    camera: PositiveFloat = 0.2
    heartbeat: PositiveFloat = 0.2
    runner: PositiveFloat = 0.5
    chunk: PositiveFloat = 2.0
    """Counted from the chunk's observation."""
    actions: PositiveFloat = 5.0
    """How long the arm may wait for a usable chunk."""


class RobotConfig(Document):
    format: Literal[1]
    simulated: bool
    rate_hz: Literal[15]
    arm: Arm
    gripper: Gripper
    cameras: dict[CameraName, Camera] = Field(min_length=1, max_length=3)
    pose_topics: dict[ObjectName, RosName] = Field({}, max_length=MAX_OBJECTS)
    """Where a tracker publishes each object's pose, in the base frame."""
    envelope: EnvelopeLimits
    timeouts: Timeouts = Timeouts()
    min_free_disk_gb: PositiveFloat = 1.0

    @property
    def tick(self) -> float:
        return 1 / self.rate_hz


def load_robot(name: str, overrides: Mapping[str, Mapping[str, Any]] | None = None) -> RobotConfig:
    """A shipped config with a project's changes laid over it, or one that the project derives with `base`."""
    overrides = overrides or {}
    changes = dict(overrides.get(name, {}))
    base = changes.pop("base", name)
    if base not in SHIPPED_ROBOTS:
        known = dict.fromkeys([*SHIPPED_ROBOTS, *(other for other in overrides if other != name)])
        raise UserError(
            f'There is no robot "{base}"; one of your own needs `base: droid` in fpl.yaml. ' + choices(str(base), known)
        )
    shipped = _shipped(base)
    if "simulated" in changes:
        raise UserError(f"fpl.yaml, robots.{name}: `simulated` cannot be changed. Use `base: sim` or `droid`.")
    return parse(RobotConfig, _merged(shipped, changes), f"fpl.yaml, robots.{name}")


@cache
def _shipped(name: str) -> dict[str, Any]:
    data = read_yaml(CONFIG / f"{name}.yaml")
    return _merged(_shipped(data.pop("base")), data) if "base" in data else data


def _merged(base: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """`changes` laid over `base`, key by key. A null removes the key."""
    merged = dict(base)
    for key, value in changes.items():
        nested = isinstance(value, dict) and isinstance(base.get(key), dict)
        merged[key] = _merged(base[key], value) if nested else value
    return {key: value for key, value in merged.items() if value is not None}


@dataclass(frozen=True, slots=True)
class ArmController:
    """The joint PD controller of `config/controllers.yaml`."""

    stiffness: np.ndarray
    damping: np.ndarray
    timeout: float

    @property
    def speed_per_unit(self) -> np.ndarray:
        """The most speed (rad/s) that a held joint command of 1 settles at."""
        return RADIANS_PER_UNIT * self.stiffness / self.damping


@cache
def arm_controller() -> ArmController:
    settings = read_yaml(CONFIG / "controllers.yaml")["/**/fpl_arm_controller"]["ros__parameters"]
    stiffness, damping = np.array([[gains["p"], gains["d"]] for gains in settings["gains"].values()]).T
    return ArmController(stiffness, damping, settings["cmd_timeout"])
