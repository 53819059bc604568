"""Scripted demonstrators that differ in bowl, speed and care, and sometimes fail."""

from dataclasses import dataclass

import numpy as np

from fpl_core.cell.kinematics import tool_jacobian, tool_pose
from fpl_core.cell.robot import arm_controller
from fpl_sim import scene
from fpl_sim.world import World

FAILURE_RATE = 0.08
SPEEDS = (0.075, 0.4)
MAX_DROP = 0.15
CARRY_HEIGHT = 0.10
GRASP_HEIGHT = scene.CUBE_HALF + 0.004
MAX_CHANGE = 0.25
"""Per tick and joint command. Nobody's hand jumps to full speed."""


@dataclass(frozen=True, slots=True)
class Style:
    bowl: str
    speed: float
    """Of the tool, m/s."""
    drop: float
    """How far above the bowl's floor the cube is let go, m."""
    fumbles: bool
    """Lets go half-way to the bowl."""

    @classmethod
    def draw(cls, rng: np.random.Generator) -> "Style":
        return cls(
            bowl=str(rng.choice(list(scene.BOWLS))),
            speed=1 / rng.uniform(1 / SPEEDS[1], 1 / SPEEDS[0]),  # Spreads the durations evenly.
            drop=rng.uniform(0.0, MAX_DROP),
            fumbles=rng.random() < FAILURE_RATE,
        )


class Demonstrator:
    """Steers by the simulator's true state, so that it corrects for any disturbance."""

    def __init__(self, world: World, style: Style) -> None:
        self._world, self._style = world, style
        self._home = np.array(world.robot.arm.home)
        self._upright = tool_pose(self._home)[:3, :3]
        place = world.bowl(style.bowl)[:2]
        if style.fumbles:
            place = world.cube[:2] + 0.3 * (place - world.cube[:2])
        self._place = np.append(place, GRASP_HEIGHT + scene.BOWL_FLOOR + style.drop + 0.04 * style.fumbles)
        self._closing = self._released = False
        self._command = np.zeros(7)

    def act(self) -> np.ndarray:
        world, tool = self._world, self._world.tool
        if self._released:
            goal = self._place + np.array([0, 0, 0.05 * (world.gripper < 0.3)])
        elif self._closing and world.holds_cube:
            goal = self._over(self._place, max(CARRY_HEIGHT, self._place[2]), slack=0.03)
            goal[:2] = tool[:2] + (goal[:2] - tool[:2]) * np.clip(self._rise(), 0.1, 1.0)
            self._released = self._near(self._place, 0.03, 0.012)
        else:
            grasp = np.append(world.cube[:2], GRASP_HEIGHT)
            goal = self._over(grasp, 0.3, slack=0.018)
            missed = world.gripper > 0.8
            arrived = self._near(grasp, 0.018, 0.02) and world.gripper < 0.1
            self._closing = bool((self._closing and not missed) or arrived)
        return np.append(self._towards(goal), float(self._closing and not self._released))

    def _near(self, point: np.ndarray, sideways: float, vertically: float) -> bool:
        offset = self._world.tool - point
        return bool(np.linalg.norm(offset[:2]) < sideways and abs(offset[2]) < vertically)

    def _rise(self) -> float:
        """Reaches 1 once the cube clears the rims, or is over its place already."""
        tool = self._world.tool
        return 1.0 if np.linalg.norm((tool - self._place)[:2]) < 0.05 else (tool[2] - 0.03) / 0.05

    def _over(self, point: np.ndarray, ceiling: float, slack: float) -> np.ndarray:
        """A funnel: the goal comes down to `point` only as the tool lines up above it."""
        offset = float(np.linalg.norm((point - self._world.tool)[:2]))
        return np.append(point[:2], min(ceiling, point[2] + 2.5 * max(0.0, offset - slack)))

    def _towards(self, goal: np.ndarray) -> np.ndarray:
        world, joints, speed = self._world, self._world.joints, self._style.speed
        velocity = 3.5 * (goal - world.tool)
        velocity *= min(1.0, speed / max(float(np.linalg.norm(velocity)), 1e-9))
        turn = 2.0 * np.cross(tool_pose(joints)[:3, :3].T, self._upright.T).sum(axis=0)
        jacobian = tool_jacobian(joints, world.robot.arm.tool_length)
        inverse = np.linalg.pinv(jacobian)
        relax = (np.eye(7) - inverse @ jacobian) @ (self._home - joints)
        wanted = (inverse @ np.append(velocity, turn) + relax) / (0.75 * arm_controller().speed_per_unit)
        change = wanted / max(1.0, np.abs(wanted).max()) - self._command
        self._command = self._command + change * min(1.0, MAX_CHANGE / max(np.abs(change).max(), 1e-9))
        return self._command
