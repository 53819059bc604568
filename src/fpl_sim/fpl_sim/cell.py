"""The simulated cell as its drivers would present it: a controller with a time-out, reflexes, and an operator."""

from collections import deque

import numpy as np

from fpl_core.cell.robot import RobotConfig, arm_controller
from fpl_sim import scene
from fpl_sim.task import Referee, Verdict
from fpl_sim.world import World

REFLEX_FORCE = 100.0
MAX_CATCH_UP_S = 0.25
CLEAR_OF_THE_TABLE = 0.25
"""Once every joint is this near home (rad), the operator can rearrange the scene."""


class Cell:
    def __init__(self, robot: RobotConfig, seed: int, now: float) -> None:
        self.world = World(robot)
        self._rng = np.random.default_rng(seed)
        self.world.reset(self._rng)
        self._simulated_until = self._commanded_at = now
        self._reported: deque[bytes] = deque(maxlen=200)
        self.holding = True
        """The controller has timed out, or was told to stay where the arm was measured."""
        self.in_reflex = False
        self.hardware_active = self.controllers_active = True
        self._referee: Referee | None = None
        self._tidied = self._timed_out = False

    def measure(self) -> np.ndarray:
        joints = self.world.joints
        self._reported.append(joints.tobytes())
        return joints

    def command(self, target: np.ndarray, now: float) -> None:
        if self.controllers_active:
            self.world.command_arm(target)
            self._commanded_at, self._timed_out, self.holding = now, False, target.tobytes() in self._reported

    def advance(self, now: float) -> None:
        """Catch up with the wall clock."""
        self._simulated_until = max(self._simulated_until, now - MAX_CATCH_UP_S)
        if steps := int((now - self._simulated_until) / scene.TIMESTEP):
            self.world.advance(steps * scene.TIMESTEP)
            self._simulated_until += steps * scene.TIMESTEP
        if not self._timed_out and now - self._commanded_at > arm_controller().timeout:
            self._hold()
        if self.controllers_active and np.linalg.norm(self.world.contact_force) > REFLEX_FORCE:
            self.reflex()

    def _hold(self) -> None:
        self.world.command_arm(self.world.joints)
        self._timed_out = self.holding = True

    def reflex(self) -> None:
        """The robot stops itself, and its driver goes silent until it is recovered."""
        self._hold()
        self.in_reflex, self.hardware_active, self.controllers_active = True, False, False

    def operate(self, mode: str) -> tuple[Verdict, bool] | None:
        """Do what a person at the table would: tidy up while the arm homes, and watch while it runs."""
        world = self.world
        if mode != "homing":
            self._tidied = False
        elif not self._tidied and np.abs(world.joints - world.robot.arm.home).max() < CLEAR_OF_THE_TABLE:
            self._tidied = True
            world.arrange(self._rng)
        if mode != "running":
            self._referee = None
            return None
        self._referee = self._referee or Referee(world)
        done = self._referee.watch()
        return self._referee.verdict(), done
