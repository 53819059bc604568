"""What the paper's tasks share: an FR3 under pose control at 20 Hz, its state, and how a script moves it."""

import math
from abc import ABC, abstractmethod
from collections.abc import Generator, Iterator
from typing import ClassVar

import mujoco
import numpy as np

from fpl_core.actions import ARM_JOINTS
from fpl_core.cell.robot import load_robot
from fpl_sim import scene

TICK = 0.05
SUBSTEPS = 10
MAX_STEPS = 500
POSE = ("x", "y", "z", "yaw")
"""An action is a pose for the tool, which always points down, and then the gripper: 0 open, 1 closed."""
LEAD = 2.5
"""In a tick, the tool covers about one part in this many of the way to its commanded pose."""
Script = Iterator[np.ndarray]


class Task(ABC):
    NAME: ClassVar[str]
    OBJECTS: ClassVar[tuple[str, ...]]

    def __init__(self, **layout: object) -> None:
        robot = load_robot("sim")
        settings = {"timestep": TICK / SUBSTEPS, "image_size": scene.IMAGE_SIZE, "joint_damping": 0.5}
        self._model = scene.arm_with(f"{self.NAME}.xml", robot, **settings, **layout)
        self._data, self._home = mujoco.MjData(self._model), robot.arm.home
        self._tool = self._data.site("tool")
        self._objects = {name: self._data.joint(name) for name in self.OBJECTS}
        self.steps = 0

    @classmethod
    def state_names(cls) -> tuple[str, ...]:
        """Each object's pose is given in the base frame, and then from the tool."""
        objects = (f"{name}_{frame}{entry}" for name in cls.OBJECTS for frame in ("", "from_tool_") for entry in POSE)
        return (*(f"tool_{entry}" for entry in POSE), "gripper", *objects)

    def reset(self, rng: np.random.Generator) -> None:
        mujoco.mj_resetData(self._model, self._data)
        self._data.qpos[:ARM_JOINTS] = self._home
        for name, (*position, yaw) in self._layout(rng).items():
            self._objects[name].qpos = [*position, math.cos(yaw / 2), 0, 0, math.sin(yaw / 2)]
        mujoco.mj_forward(self._model, self._data)
        self.steps = 0

    def step(self, action: np.ndarray) -> None:
        self._data.ctrl = [*action[:3], 0, 0, action[3], scene.FINGER_STROKE * (action[4] > 0.5)]
        mujoco.mj_step(self._model, self._data, SUBSTEPS)
        self.steps += 1

    @property
    def tool(self) -> np.ndarray:
        return np.array([*self._tool.xpos, math.atan2(self._tool.xmat[3], self._tool.xmat[0])])

    @property
    def gripper(self) -> float:
        return float(self._data.qpos[ARM_JOINTS]) / scene.FINGER_STROKE

    def pose(self, name: str) -> np.ndarray:
        """Its yaw folds back beyond a right angle, so that it never jumps when the object tumbles."""
        x, y, z, w, i, j, k = self._objects[name].qpos.tolist()
        return np.array([x, y, z, math.asin(max(-1.0, min(1.0, 2 * (w * k + i * j))))])

    def state(self) -> np.ndarray:
        tool, poses = self.tool, map(self.pose, self.OBJECTS)
        parts = [tool, [self.gripper], *(part for pose in poses for part in (pose, pose - tool))]
        return np.concatenate(parts, dtype=np.float32)

    def _towards(self, goal: np.ndarray, pace: float, closed: bool, passing: bool = False) -> np.ndarray:
        """The action that takes the tool up to `pace` m towards `goal`. It slows down there, unless `passing`."""
        tool = self.tool
        offset = goal - tool
        distance = max(math.hypot(*offset[:3]), 1e-9)
        lead = LEAD * pace if passing else min(distance, LEAD * pace)
        return np.append(tool + offset * lead / distance, closed)

    def _go(self, goal: np.ndarray, pace: float, closed: bool, within: float) -> Script:
        while math.dist(goal[:3], self._tool.xpos) > within:
            yield self._towards(goal, pace, closed)

    def _grip(self, at: np.ndarray, closed: bool) -> Generator[np.ndarray, None, None]:
        """Stay at a pose until the fingers have stopped."""
        before = math.inf
        while abs(self.gripper - before) > 0.004:
            before = self.gripper
            yield np.append(at, closed)

    @abstractmethod
    def _layout(self, rng: np.random.Generator) -> dict[str, tuple[float, ...]]:
        """Each object's starting pose."""

    @abstractmethod
    def script(self, rng: np.random.Generator) -> Script:
        """A demonstrator's actions, drawn from the published mix. It steers by the true state."""

    @abstractmethod
    def watch(self) -> bool:
        """Call after each step. Says whether nothing is left to do."""

    @abstractmethod
    def truth(self) -> dict[str, float]:
        """The oracle's value on each axis. Higher is better."""
