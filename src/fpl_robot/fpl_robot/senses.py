"""The executor's latest inputs, and whether they can be trusted."""

import math
from dataclasses import dataclass

import numpy as np

from fpl_core.actions import ARM_JOINTS
from fpl_core.cell.robot import RobotConfig
from fpl_core.steps import Frame

UNSEEN_MOVEMENT = 0.05
"""A picture that is exactly the same after a joint has turned this far (rad) comes from a frozen camera."""
INTRUDER_S = 2.0
FOLLOWING = 2
OTHER_MODES = {1: "idle", 3: "being guided by hand", 4: "stopped by a reflex", 5: "stopped by its stop button"}
"""Values of Franka's `robot_mode`. In these, joint states still flow and the controller may still listen."""


@dataclass(frozen=True, slots=True)
class Problem:
    message: str
    needs_recovery: bool = False
    """The robot itself is in trouble, and a person must say that it may move again."""


@dataclass(slots=True)
class _View:
    jpeg: bytes
    changed_at: float
    joints: np.ndarray | None


class Senses:
    def __init__(self, robot: RobotConfig) -> None:
        self._robot = robot
        self.joints, self.speeds = np.zeros(ARM_JOINTS), np.zeros(ARM_JOINTS)
        self.gripper = self._force = 0.0
        self.robot_mode = FOLLOWING
        self._heard: dict[str, float] = {}
        self._stamp = 0.0
        self._views: dict[str, _View] = {}
        self._intruder = ""

    def hear(self, source: str, time: float) -> None:
        self._heard[source] = time

    def age(self, source: str, now: float) -> float:
        """Seconds. If the clock is set back, inputs count as old rather than as fresh for ever."""
        return abs(now - self._heard.get(source, -math.inf))

    def on_joints(self, time: float, stamp: float, joints: np.ndarray, speeds: np.ndarray | None) -> None:
        if stamp == self._stamp != 0:
            return  # A state that is sent again is no sign of life.
        if speeds is None:
            speeds = (joints - self.joints) / max(self.age("joints", time), 1e-3)
        if not np.array_equal(joints, self.joints):
            self.hear("movement", time)
        self.joints, self.speeds, self._stamp = joints, speeds, stamp
        self.hear("joints", time)

    def on_gripper(self, time: float, closure: float) -> None:
        self.gripper = closure
        self.hear("gripper", time)

    def on_force(self, time: float, newtons: float) -> None:
        self._force = newtons
        self.hear("force", time)

    def on_frame(self, frame: Frame) -> None:
        view = self._views.get(frame.camera)
        if view is None or view.jpeg != frame.jpeg or view.joints is None:
            # Joints from before the picture would count movement that it already shows as unseen.
            known = self._heard.get("joints", -math.inf) >= frame.time - self._robot.tick / 2
            self._views[frame.camera] = _View(frame.jpeg, frame.time, self.joints if known else None)
        self.hear(f"camera {frame.camera}", frame.time)

    def on_intruder(self, time: float, message: str) -> None:
        """Something else on the robot's topics makes it unsafe to command."""
        self._intruder = message
        self.hear("intruder", time)

    def has_state(self, now: float) -> bool:
        timeouts = self._robot.timeouts
        return self.age("joints", now) <= timeouts.joints and self.age("gripper", now) <= timeouts.gripper

    def intruded(self, now: float) -> bool:
        return self.age("intruder", now) < INTRUDER_S

    def problem(self, now: float, cameras: tuple[str, ...]) -> Problem | None:
        """Why the arm must not move, if there is a reason."""
        robot, timeouts = self._robot, self._robot.timeouts
        if self.intruded(now):
            return Problem(self._intruder)
        if stale := self._stale("joints", f"joint state on {robot.arm.state_topic}", now, timeouts.joints):
            return Problem(f"{stale} The robot may have stopped itself with a reflex.", needs_recovery=True)
        if self.robot_mode != FOLLOWING:
            mode = OTHER_MODES.get(self.robot_mode, f"in mode {self.robot_mode}")
            cure = "Release the stop button, check Desk, then call fpl_episode/recover."
            return Problem(f"the robot is {mode}, and follows no controller. {cure}", needs_recovery=True)
        if not self._force <= robot.envelope.max_force:
            message = f"the force on the hand is {self._force:.0f} N (limit {robot.envelope.max_force:.0f} N)."
            return Problem(message, needs_recovery=True)
        inputs = [
            ("force", f"force reading on {robot.arm.wrench_topic}", timeouts.joints),
            ("gripper", f"gripper state on {robot.gripper.state_topic}", timeouts.gripper),
            ("runner", "heartbeat of the episode runner", timeouts.runner),
            *((f"camera {camera}", f"{camera} frame", timeouts.camera) for camera in cameras),
        ]
        for source, what, limit in inputs:
            if stale := self._stale(source, what, now, limit):
                return Problem(f"{stale} Run `fpl doctor`.")
        for camera in cameras:
            view = self._views[camera]
            turned = 0.0 if view.joints is None else np.abs(self.joints - view.joints).max()
            # The camera may have frozen up to a tick before its last new picture was passed on.
            repeated = self._heard[f"camera {camera}"] > view.changed_at
            if repeated and now - view.changed_at > timeouts.camera - robot.tick and turned > UNSEEN_MOVEMENT:
                return Problem(f"the {camera} camera repeats one picture although the arm moved. Restart its driver.")
        return None

    def policy_problem(self, now: float) -> Problem | None:
        stale = self._stale("policy", "heartbeat of the policy node", now, self._robot.timeouts.heartbeat)
        return Problem(f"{stale} Start it again.") if stale else None

    def _stale(self, source: str, what: str, now: float, limit: float) -> str | None:
        if source not in self._heard:
            return f"no {what} has arrived."
        age = self.age(source, now)
        return f"the newest {what} is {age:.2f} s old (limit {limit} s)." if age > limit else None
