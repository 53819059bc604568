"""The safety envelope: whatever a policy proposes, the arm stays within its limits.

An action is let through only if the arm could still brake, from the motion that it causes, to a
standstill inside every limit. This is no certified safety system.
"""

import numpy as np

from fpl_core.actions import ARM_JOINTS
from fpl_core.cell.kinematics import FLANGE_OFFSET, link_poses
from fpl_core.cell.robot import RobotConfig, arm_controller
from fpl_robot.motion import predict

SPEED_SHARE = 0.8
ACCELERATION_SHARE = 0.75
"""Of the limits. The joints' inertia couples them, so each overshoots its own command a little."""
JOINT_MARGIN = 0.03
WORKSPACE_MARGIN = 0.01
LINK_RADIUS = 0.1
"""The arm and hand are treated as spheres of this radius (m) along their length."""
FOREARM_BEND = np.array([-0.0825, 0.1, 0.0, 1.0])
"""In link 4's frame. The forearm runs from here, well off the straight line from elbow to wrist."""
PATH_ERROR = 0.2
"""How far the arm may stray from a predicted path, as a share of the distance along it."""
SETTLING_TICKS = 5
"""How long a stretched arm may swing on after its command is zero."""
ATTEMPTS = np.array([1.0, 0.6, 0.3, 0.0])
"""Blends from the wanted command (1) to hard braking (0), in the order of preference."""


class Envelope:
    def __init__(self, robot: RobotConfig) -> None:
        limits, speed_per_unit = robot.envelope, arm_controller().speed_per_unit
        self._limits, self._tool_length = limits, robot.arm.tool_length
        self._tick = robot.tick
        self._max_command = np.minimum(1.0, SPEED_SHARE * np.array(limits.max_speed) / speed_per_unit)
        self._max_change = ACCELERATION_SHARE * limits.max_acceleration * robot.tick / speed_per_unit
        self._ticks = np.arange(SETTLING_TICKS + 1 + int(np.ceil((self._max_command / self._max_change).max())))
        self._zones = np.array([[zone.low, zone.high] for zone in limits.keep_out.values()]).reshape(-1, 2, 3)
        self.names = [
            *["joint_limit"] * (2 * ARM_JOINTS),
            *["workspace"] * 7,
            *(f"keep_out:{name}" for name in limits.keep_out),
        ]
        self._last = np.zeros(ARM_JOINTS)

    @property
    def at_rest(self) -> bool:
        """Whether the last command was to stand still."""
        return bool(np.abs(self._last).max() < 1e-6)

    def reset(self) -> None:
        """The arm has been told to hold."""
        self._last = np.zeros(ARM_JOINTS)

    def limit(self, proposed: np.ndarray, joints: np.ndarray, speeds: np.ndarray) -> tuple[np.ndarray, list[str]]:
        """The joint command to execute in place of a finite `proposed` one, and the limits that changed it."""
        reasons = []
        wanted = np.clip(proposed, -1.0, 1.0) * self._limits.action_scale
        if (excess := np.abs(wanted / self._max_command).max()) > 1:
            wanted = wanted / excess
            reasons.append("speed")
        reachable = self._towards(wanted)
        if not np.allclose(reachable, wanted):
            reasons.append("acceleration")
        braking = self._towards(np.zeros(ARM_JOINTS))
        commands = braking + ATTEMPTS[:, None] * (reachable - braking)
        blocked = self._blocked(commands, joints, speeds)
        reasons += dict.fromkeys(self.names[index] for index in np.flatnonzero(blocked[0]))
        allowed = np.append(~blocked[:-1].any(axis=1), True)
        self._last = commands[allowed.argmax()]
        return self._last, reasons

    def room(self, joints: np.ndarray) -> np.ndarray:
        """(..., limits): how far (m or rad) an arm at rest at `joints` (..., 7) is inside each of `names`."""
        return self._clearances(joints, self._body_points(joints))

    def _towards(self, command: np.ndarray) -> np.ndarray:
        change = command - self._last
        return self._last + change / max(1.0, np.abs(change / self._max_change).max())

    def _blocked(self, commands: np.ndarray, joints: np.ndarray, speeds: np.ndarray) -> np.ndarray:
        """(commands, limits): whether one tick of the command, then braking, would break the limit.

        The last command is the one that brakes at once.
        """
        ticks_to_stop = np.maximum(np.abs(commands / self._max_change).max(axis=1, keepdims=True), 1e-9)
        plans = np.clip(1 - self._ticks / ticks_to_stop, 0, None)[..., None] * commands[:, None]
        paths = np.insert(predict(joints, speeds, plans, self._tick), 0, joints, axis=1)
        points = self._body_points(paths)
        clearance = self._clearances(paths, points)
        doubt = PATH_ERROR * self._spread(np.diff(paths, axis=1), np.diff(points, axis=1)).cumsum(axis=1)
        clearance = clearance[:, 1:]
        # An arm that is already too close may move away, and only away: sliding along would let it creep in.
        apart = self._spread(paths[:, -1] - paths[-1, -1], points[:, -1] - points[-1, -1])
        gains = clearance[:, -1] - clearance[-1, -1] > PATH_ERROR * apart
        no_closer = clearance.min(axis=1) >= clearance[-1].min(axis=0) - 1e-4
        return ((clearance - doubt).min(axis=1) < 0) & ~(gains & no_closer)

    def _clearances(self, joints: np.ndarray, points: np.ndarray) -> np.ndarray:
        """(..., limits): the room left to each limit."""
        limits, tool = self._limits, points[..., -1, :]
        room = [joints - limits.lower - JOINT_MARGIN, limits.upper - joints - JOINT_MARGIN]
        room += [tool - limits.workspace.low - WORKSPACE_MARGIN, limits.workspace.high - tool - WORKSPACE_MARGIN]
        # The elbow and the wrist may leave the workspace, but not through its floor.
        room.append(points[..., :-3, 2].min(axis=-1, keepdims=True) - LINK_RADIUS - limits.workspace.low[2])
        outside = np.maximum(self._zones[:, 0] - points[..., None, :], points[..., None, :] - self._zones[:, 1])
        distance = np.linalg.norm(outside.clip(0), axis=-1) + outside.max(axis=-1).clip(None, 0)
        return np.concatenate([*room, distance.min(axis=-2) - LINK_RADIUS], axis=-1)

    def _spread(self, turns: np.ndarray, shifts: np.ndarray) -> np.ndarray:
        """(..., limits): how large a movement is, in the units of each limit."""
        turned = (np.abs(turns) + np.abs(turns).max(axis=-1, keepdims=True)) / 2
        shifted = np.linalg.norm(shifts, axis=-1)
        tool, farthest = shifted[..., -1:], shifted.max(axis=-1, keepdims=True)
        return np.concatenate([turned, turned, tool.repeat(6, -1), farthest.repeat(1 + len(self._zones), -1)], axis=-1)

    def _body_points(self, joints: np.ndarray) -> np.ndarray:
        """Points (..., points, 3) from the upper arm to the tool. The last three are the hand's."""
        poses = link_poses(joints)
        origins, forwards = poses[..., :3, 3], poses[..., -1:, :3, 2]
        shoulder, upper_arm, elbow, wrist, last = (origins[..., [link], :] for link in (1, 2, 3, 4, 6))
        bend = (poses[..., 3:4, :, :] @ FOREARM_BEND)[..., :3]
        shares = np.linspace(0, 1, 5)[:, None]
        along_hand = np.array([[0.0], [FLANGE_OFFSET], [FLANGE_OFFSET + self._tool_length / 2]])
        parts = [
            shoulder + shares[1:] * (upper_arm - shoulder),
            elbow,
            bend + shares * (wrist - bend),
            last + along_hand * forwards,
            last + (FLANGE_OFFSET + self._tool_length) * forwards,
        ]
        return np.concatenate(parts, axis=-2)
