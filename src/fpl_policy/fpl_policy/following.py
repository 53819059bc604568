"""A policy that follows one path in joint space, slowly. Like any other, it reaches the arm through the executor."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from fpl_core.actions import DROID, RATE_HZ, Observation
from fpl_core.cell.robot import arm_controller
from fpl_core.errors import UserError
from fpl_core.interfaces import PolicySpec
from fpl_core.profiles import RewardProfile
from fpl_policy import protocol
from fpl_policy.answering import Answerer, StockClients
from fpl_policy.server import listen, serving

SPEED = 0.35
"""Rad/s, over all joints together."""
SPACING, LOOK_AHEAD = 0.005, 0.12
"""Rad along the path."""
OFF_THE_PATH, ARRIVED = 0.2, 0.02
HORIZON = 24


class PathFollower:
    """Pure pursuit. It keeps no state, so a late or repeated observation cannot make it skip part of the path."""

    def __init__(self, path: np.ndarray, closure: float, simulated: bool) -> None:
        """`closure` is what the gripper is told throughout."""
        along = np.append(0, np.linalg.norm(np.diff(path, axis=0), axis=1).cumsum())
        self.seconds = float(along[-1]) / SPEED
        fine = np.linspace(0, along[-1], int(along[-1] / SPACING) + 2)
        self._path, self._closure = np.column_stack([np.interp(fine, along, joint) for joint in path.T]), closure
        self.spec = PolicySpec(name="planned-path", axes=(), cameras=(), action_space=DROID, simulated=simulated)

    def reset(self, seed: int) -> None:
        pass

    def remaining(self, joints: np.ndarray) -> float:
        """The farthest (rad) that any joint is from the goal."""
        return float(np.abs(self._path[-1] - joints).max())

    def act(self, observation: Observation, profile: RewardProfile, guidance: float | None = None) -> np.ndarray:
        joints, speeds = observation.joints, []
        if (astray := np.linalg.norm(self._path - joints, axis=1).min()) > OFF_THE_PATH:
            raise UserError(f"the arm is {astray:.2f} rad from the planned path. Plan again from where it is.")
        for _ in range(HORIZON):
            nearest = int(np.linalg.norm(self._path - joints, axis=1).argmin())
            ahead = self._path[min(nearest + round(LOOK_AHEAD / SPACING), len(self._path) - 1)] - joints
            speeds.append(SPEED * ahead / max(LOOK_AHEAD, float(np.linalg.norm(ahead))))
            joints = joints + speeds[-1] / RATE_HZ
        return np.column_stack([np.array(speeds) / arm_controller().speed_per_unit, np.full(HORIZON, self._closure)])


@contextmanager
def served(follower: PathFollower) -> Iterator[str]:
    """Its address on loopback, for the policy node."""
    answerer = Answerer(protocol.Handshake(**dict(follower.spec), horizon=HORIZON), follower, StockClients())
    with listen("127.0.0.1", 0) as listener, serving(answerer, listener) as (address, _):
        yield address
