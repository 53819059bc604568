"""The executor's decisions, tick by tick: follow the policy, go home, or hold."""

from collections import deque
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

import numpy as np

from fpl_core.actions import ACTION_WIDTH, ARM_JOINTS, DROID, ActionChunk, closes_gripper, joint_command, joint_target
from fpl_core.cell.robot import RobotConfig
from fpl_core.episode import MAX_DURATION_S
from fpl_core.errors import UserError
from fpl_core.steps import Step
from fpl_robot.envelope import Envelope
from fpl_robot.senses import Problem, Senses

Mode = Literal["disarmed", "homing", "running", "fault"]
Cause = Literal["", "time_limit", "stopped", "fault"]

FRESH_JOINTS_S = 0.05
"""A target is an offset from the measurement, so one built on an older measurement would pull the arm back."""
MAX_CHUNK_STEPS = 30
"""The arm never runs for longer than this on one observation."""
HOMING_COMMAND = 0.4
HOMING_LIMIT_S = 60.0
HOMING_SETTLE_S = 0.8
"""Time for the gripper to open, and for an arm that friction holds just short of home to show it."""
AT_HOME, NEAR_HOME = 0.005, 0.08
PUSHING = 0.1
"""A joint command above this must change the joint readings."""


@dataclass(frozen=True, slots=True)
class Commands:
    """What to send after a tick. None means nothing."""

    target: np.ndarray | None = None
    closure: float | None = None
    step: Step | None = None


class Control:
    def __init__(self, robot: RobotConfig) -> None:
        self._robot, self._envelope = robot, Envelope(robot)
        self.senses = Senses(robot)
        self.mode: Mode = "disarmed"
        self.cause: Cause = ""
        self.episode = self.message = ""
        self.motions = 0
        """How often the executor has been armed."""
        self._cameras: tuple[str, ...] = ()
        self._queue: deque[np.ndarray] = deque()
        self._acted_at: deque[float] = deque(maxlen=int(robot.timeouts.chunk * robot.rate_hz) + 2)
        self._targets: Mapping[str, float] = {}
        self._observed_at = self._armed_at = self._deadline = self._progress_at = self._idle_at = 0.0
        self._home_error = np.inf
        self._closure: float | None = None
        self._held: np.ndarray | None = None
        self._moving = False
        self._notes: list[str] = []
        self._problem: Problem | None = None

    @property
    def armed(self) -> bool:
        return self.mode in ("homing", "running")

    def home(self, now: float) -> None:
        self._arm(now, "homing", HOMING_LIMIT_S, ())
        self._home_error = np.inf

    def run(
        self, now: float, episode: str, time_limit: float, cameras: tuple[str, ...], space: str, simulated: bool
    ) -> None:
        check_policy(self._robot, cameras, space, simulated)
        check_time_limit(time_limit)
        if not self.armed and (problem := self.senses.policy_problem(now)):
            raise UserError(f"Not arming: {problem.message}")
        self._arm(now, "running", time_limit, tuple(self._robot.cameras))
        self.episode = episode

    def _arm(self, now: float, mode: Mode, time_limit: float, cameras: tuple[str, ...]) -> None:
        if self.mode == "fault":
            raise UserError(f"Not arming after a fault: {self.message} When it is safe, call fpl_episode/recover.")
        if self.armed:
            raise UserError(f"Not arming: the arm is {self.mode} already.")
        if problem := self.senses.problem(now, cameras):
            raise UserError(f"Not arming: {problem.message}")
        self.mode, self.cause, self.message, self._cameras = mode, "", "", cameras
        self.motions += 1
        self._armed_at = self._progress_at = self._idle_at = now
        self._deadline, self._observed_at = now + time_limit, now - self._robot.tick
        self._closure, self._targets, self._problem = None, {}, None

    def clear_fault(self, now: float) -> None:
        if self.mode == "fault":
            if problem := self.senses.problem(now, ()):
                raise UserError(f"The fault remains: {problem.message}")
            self.mode, self.cause, self.message = "disarmed", "", ""

    def on_policy_error(self, episode: str, error: str) -> None:
        if self.mode == "running" and episode == self.episode:
            self._problem = Problem(error)

    def on_chunk(self, now: float, chunk: ActionChunk) -> None:
        if self.mode != "running" or chunk.episode != self.episode:
            return
        if chunk.space != DROID:
            self._problem = Problem(f"the policy sent {chunk.space} actions, and the executor takes {DROID}.")
        elif chunk.actions.size % ACTION_WIDTH or not np.isfinite(chunk.actions).all():
            self._problem = Problem(f"the policy sent actions that are not rows of {ACTION_WIDTH} finite numbers.")
        elif not max(self._observed_at, now - self._robot.timeouts.chunk) < chunk.observed_at <= now + 1e-3:
            self._notes.append("stale_chunk")
        else:
            # The arm moved on while the policy thought. Ticks in which it stood still use up nothing.
            used = sum(time > chunk.observed_at - 1e-3 for time in self._acted_at)
            self._queue = deque(chunk.actions.reshape(-1, ACTION_WIDTH)[used:MAX_CHUNK_STEPS])
            self._observed_at, self._targets = chunk.observed_at, chunk.targets

    def stop(self, now: float, cause: Cause = "stopped", message: str = "on request.") -> Commands:
        if not self.armed:
            return Commands()
        self.mode, self.cause, self.message = "disarmed", cause, message
        self._queue.clear()
        return Commands(self._hold(now))

    def tick(self, now: float) -> Commands:
        senses = self.senses
        if self.armed and (problem := self._find_problem(now)):
            target = self.stop(now, "fault", problem.message).target
            self.mode = "fault" if problem.needs_recovery else "disarmed"
        elif self.mode == "running" and now >= self._deadline:
            target = self.stop(now, "time_limit", "the time limit was reached.").target
        elif self.armed and senses.age("joints", now) <= FRESH_JOINTS_S:
            return self._go_home(now) if self.mode == "homing" else self._follow(now)
        else:
            target = None if self.armed else self._hold(now)
        return Commands(target, step=Step(now, senses.joints, senses.gripper) if senses.has_state(now) else None)

    def _find_problem(self, now: float) -> Problem | None:
        timeouts = self._robot.timeouts
        if problem := self.senses.problem(now, self._cameras) or self._problem:
            return problem
        if min(now - self._idle_at, self.senses.age("movement", now)) > timeouts.joints + self._robot.tick:
            return Problem("the joint readings do not change. The robot may have stopped itself with a reflex.", True)
        if self.mode == "homing":
            blocked = now > self._deadline or now - self._progress_at > timeouts.actions
            return Problem("the way home is blocked. Guide the arm nearer to it by hand.") if blocked else None
        if now - self._progress_at > timeouts.actions:
            return Problem(f"the policy gave no usable actions for {timeouts.actions} s.")
        return self.senses.policy_problem(now)

    def _hold(self, now: float) -> np.ndarray | None:
        """The measured position, once. Sending it every tick would let a wrong payload drift the arm.

        Without a trustworthy measurement nothing is sent, and the controller's time-out holds instead.
        """
        was_moving, self._moving, self._held, self._idle_at = self._moving, False, None, now
        self._envelope.reset()
        trusted = self.senses.age("joints", now) <= FRESH_JOINTS_S and not self.senses.intruded(now)
        return self.senses.joints if was_moving and trusted else None

    def _move(self, now: float, action: np.ndarray) -> tuple[np.ndarray, float | None, np.ndarray, list[str]]:
        """The joint target, the gripper's closure if it changes, the action as executed, and why it differs."""
        joints = self.senses.joints
        command, reasons = self._envelope.limit(action[:ARM_JOINTS], joints, self.senses.speeds)
        if np.abs(command).max() < PUSHING:
            self._idle_at = now
        self._held = (joints if self._held is None else self._held) if self._envelope.at_rest else None
        closure = float(closes_gripper(action))
        changed, self._closure, self._moving = closure != self._closure, closure, True
        target = joint_target(joints, command) if self._held is None else self._held
        return target, closure if changed else None, np.append(command, closure), reasons

    def _follow(self, now: float) -> Commands:
        senses, notes, self._notes = self.senses, self._notes, []
        proposed = self._queue.popleft() if self._queue else None
        if proposed is not None:
            self._progress_at = now
            self._acted_at.append(now)
        else:
            notes += ["starved"] * self._moving
            if self._envelope.at_rest:
                self._idle_at = now
                return Commands(step=Step(now, senses.joints, senses.gripper, self.episode, interventions=tuple(notes)))
        braking = np.append(np.zeros(ARM_JOINTS), self._closure or 0.0)
        target, closure, executed, reasons = self._move(now, braking if proposed is None else proposed)
        done = (*notes, *reasons)
        step = Step(now, senses.joints, senses.gripper, self.episode, proposed, executed, done, self._targets)
        return Commands(target, closure, step)

    def _go_home(self, now: float) -> Commands:
        senses, home = self.senses, np.array(self._robot.arm.home)
        step, error = Step(now, senses.joints, senses.gripper), np.abs(home - senses.joints).max()
        if error < self._home_error - AT_HOME / 2:
            self._home_error, self._progress_at = error, now
        arrived = error < AT_HOME or (error < NEAR_HOME and now - self._progress_at > HOMING_SETTLE_S)
        if arrived and now - self._armed_at > HOMING_SETTLE_S:
            return Commands(self.stop(now, "", "").target, step=step)
        command = joint_command(senses.joints, home) / self._robot.envelope.action_scale
        command /= max(1.0, np.abs(command).max() / HOMING_COMMAND)
        target, closure, *_ = self._move(now, np.append(command, 0.0))
        return Commands(target, closure, step)


def check_time_limit(seconds: float) -> None:
    if not 0 < seconds <= MAX_DURATION_S:
        raise UserError(f"The time limit must be above 0 and at most {MAX_DURATION_S:.0f} s; got {seconds}.")


def check_policy(robot: RobotConfig, cameras: tuple[str, ...], space: str, simulated: bool) -> None:
    """Refuse a policy that cannot drive this robot."""
    if space != DROID:
        raise UserError(f"Not arming: the policy gives {space} actions, and the executor takes {DROID}.")
    if simulated and not robot.simulated:
        raise UserError("Not arming: the policy learned in simulation alone. Train one on this robot's episodes.")
    if missing := sorted(set(cameras) - set(robot.cameras)):
        raise UserError(f"Not arming: the policy needs the camera {missing[0]}. Add it to the robot in fpl.yaml.")
