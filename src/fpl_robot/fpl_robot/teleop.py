"""Steps from watching someone else's teleoperation."""

import numpy as np

from fpl_core.actions import joint_command
from fpl_core.cell.robot import arm_controller
from fpl_core.cell.teleop import GripperIntent
from fpl_core.steps import Step
from fpl_robot.senses import Senses


class Teleoperation:
    def __init__(self, senses: Senses) -> None:
        self._senses = senses
        self._target: np.ndarray | None = None
        self._grip: float | None = None
        self._intent: GripperIntent | None = None

    def on_target(self, time: float, target: np.ndarray) -> None:
        self._target = target
        self._senses.hear("target", time)

    def on_grip(self, closure: float) -> None:
        self._grip = min(1.0, max(0.0, closure))

    def step(self, now: float) -> Step | None:
        """The action is the commanded target's offset from the measurement, as in DROID."""
        senses = self._senses
        if self._target is None or not senses.has_state(now):
            return None
        self._intent = self._intent or GripperIntent(senses.gripper)
        moved_to = self._intent.update(senses.gripper)
        holding = senses.age("target", now) > arm_controller().timeout
        command = joint_command(senses.joints, senses.joints if holding else self._target)
        action = np.append(command, moved_to if self._grip is None else self._grip)
        return Step(now, senses.joints, senses.gripper, executed=action)
