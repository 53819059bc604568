"""Planning a path: a demonstration model's cost, inside the robot's envelope."""

import math
import re
from dataclasses import dataclass

import numpy as np

from fpl_core.actions import ARM_JOINTS
from fpl_core.cell.kinematics import reach
from fpl_core.cell.robot import RobotConfig
from fpl_core.errors import UserError
from fpl_core.project import Project
from fpl_reward.card import RewardCard
from fpl_reward.demonstration.config import DemonstrationConfig
from fpl_reward.demonstration.learning import path_costs
from fpl_reward.demonstration.loading import load_demonstration
from fpl_reward.demonstration.paths import SHORTEST_RAD, direct, mean_along
from fpl_reward.demonstration.planning import drift, optimise
from fpl_reward.demonstration.state import Layout, Whereabouts
from fpl_reward.demonstration.wording import lone_distance
from fpl_robot.envelope import Envelope

WRONG_WAY = 0.01
"""Metres by which a plan's nearest approach to an object may be worse than the direct path's."""


@dataclass(frozen=True, slots=True)
class Route:
    joints: np.ndarray
    tool: np.ndarray
    costs: np.ndarray
    """At each waypoint."""
    distances: dict[str, np.ndarray]

    @property
    def cost(self) -> float:
        return float(mean_along(self.joints, self.costs))

    def to_json(self) -> dict[str, object]:
        nearest = {name: float(values.min()) for name, values in self.distances.items()}
        return {"cost": self.cost, "nearest": nearest, "joints": self.joints.tolist()}


class Planner:
    def __init__(self, project: Project, instruction: str, model: str | None = None) -> None:
        """Without `model`, the newest that learned from demonstrations."""
        names = [project.models.find("reward", model)] if model else project.models.names("reward")
        cards = (project.models.card(RewardCard, name) for name in reversed(names))
        card = next((card for card in cards if card.kind == "demonstration"), None)
        if card is None or not isinstance(card.backbone, DemonstrationConfig):
            raise UserError("Planning needs a model from `fpl reward train --kind demonstration`.")
        self.name, self.config, self.instruction = card.name, card.backbone, instruction
        self.config.signs([instruction])
        self._network = load_demonstration(self.config, project.models.folder / card.name).network

    def plan(
        self, robot: RobotConfig, start: np.ndarray, goal: np.ndarray, places: Whereabouts, seed: int = 0
    ) -> dict[str, Route]:
        """The direct path, the best candidate, and the refined one, which is the plan."""
        envelope, layout = Envelope(robot), self.config.layout
        for end, joints in {"start": start, "goal": goal}.items():
            if (room := envelope.room(joints)).min() < 0:
                raise UserError(f"The {end} is outside the envelope ({envelope.names[room.argmin()]}). Choose another.")
        if np.linalg.norm(goal - start) < SHORTEST_RAD:
            raise UserError("The goal is where the path starts, so there is nothing to plan.")
        line, ignored = layout.states(direct(start, goal), places), ~self.config.kept([self.instruction])[0]

        def cost(paths: np.ndarray) -> np.ndarray:
            states = layout.states(paths, places)
            return self._costs(states) + drift(states, line, ignored)

        found = optimise(cost, envelope.room, start, goal, np.random.default_rng(seed))
        routes = {
            name: self._route(layout, getattr(found, name), places) for name in ("direct", "candidate", "refined")
        }
        if envelope.room(found.direct).min() >= 0:
            self._check_direction(routes["direct"], routes["refined"])
        return routes

    def _costs(self, states: np.ndarray) -> np.ndarray:
        """Of each state (..., entries)."""
        alone = states.reshape(-1, 1, states.shape[-1])
        return path_costs(self._network, self.config, alone, [self.instruction]).reshape(states.shape[:-1])

    def _route(self, layout: Layout, joints: np.ndarray, places: Whereabouts) -> Route:
        states = layout.states(joints, places)
        return Route(joints, states[:, :3], self._costs(states), layout.distances(states))

    def _check_direction(self, straight: Route, planned: Route) -> None:
        """Among several sentences, one may rightly give way to another. A lone one has no excuse."""
        if lone := lone_distance(self.instruction, straight.distances):
            name, sign = lone
            gain = sign * (planned.distances[name].min() - straight.distances[name].min())
            if gain < -WRONG_WAY:
                raise UserError(
                    f'{self.name} would do worse at "{self.instruction}" than the direct path, by {-gain:.2f} m. '
                    "Demonstrate it in a scene like this one, and train again."
                )


def joints_at(option: str, text: str, near: np.ndarray, robot: RobotConfig) -> np.ndarray:
    """Seven joint angles as typed, or those that bring the tool to X,Y,Z turned as it is at `near`."""
    try:
        numbers = np.array([float(word) for word in re.findall(r"[^\s,\[\]]+", text)])
    except ValueError:
        numbers = np.empty(0)
    if len(numbers) not in (3, ARM_JOINTS) or not all(map(math.isfinite, numbers)):
        raise UserError(f'{option} takes X,Y,Z in metres or seven joint angles in radians, not "{text}".')
    joints = numbers if len(numbers) == ARM_JOINTS else reach(near, numbers, robot.arm.tool_length)
    if joints is None:
        raise UserError(f"The tool cannot reach {text} without turning. Choose another point, or give joint angles.")
    return joints
