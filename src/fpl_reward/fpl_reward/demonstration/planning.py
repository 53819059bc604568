"""Finding a path that an instruction prefers, among those that the robot may take."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from fpl_core.errors import UserError
from fpl_reward.demonstration.paths import BEND_SHAPE, WAYPOINTS, bent, direct, mean_along
from fpl_reward.demonstration.state import POSITION, ROTATION

CANDIDATES = 1024
ROUNDS, PER_ROUND, ELITE = 12, 192, 24
CHECKS_PER_LEG = 4
MARGIN = 0.02
"""Metres or radians beyond the envelope's own margins, so that the executor has no cause to step in."""
LEEWAY = np.array([0.08] * len(POSITION) + [0.4] * len(ROTATION))
"""How far each of the tool's entries may drift for a cost of a half."""
OfJoints = Callable[[np.ndarray], np.ndarray]


@dataclass(frozen=True, slots=True)
class Planned:
    """Each is (WAYPOINTS, 7)."""

    direct: np.ndarray
    candidate: np.ndarray
    """The best before refining."""
    refined: np.ndarray


def drift(states: np.ndarray, line: np.ndarray, ignored: np.ndarray) -> np.ndarray:
    """A cost for leaving the direct path's states `line` in what the instruction ignores.

    Avoiding a laptop is no reason to dive towards the table, or to tip what is in the gripper.
    """
    tool = slice(len(LEEWAY))
    return ((states[..., tool] - line[:, tool]) / LEEWAY) ** 2 @ ignored[tool] / 2


def optimise(cost: OfJoints, room: OfJoints, start: np.ndarray, goal: np.ndarray, rng: np.random.Generator) -> Planned:
    """From joint angles (..., 7), `cost` gives the cost of each, and `room` the room (..., limits) left to each limit.

    A path is judged by three terms. Its mean cost is what was learned. Its worst waypoint's cost stops it from
    lingering far from the laptop to pay for a dash across it. The improbability of its detour keeps it from
    straying to where nothing was demonstrated.
    """
    line = direct(start, goal)
    needed = np.minimum(MARGIN, room(np.stack([start, goal])).min(axis=0)) - 1e-9

    def best(bends: np.ndarray) -> np.ndarray:
        """The allowed `bends` of the lowest cost, in order. The envelope is the dearer test, so it comes second."""
        paths = bent(line, bends)
        costs = cost(paths)
        order = np.argsort(mean_along(paths, costs) + costs.max(axis=1) + (bends**2).sum(axis=(1, 2)) / 2)
        allowed: list[int] = []
        for rows in np.array_split(order, max(1, len(order) // (2 * ELITE))):
            if len(allowed) < ELITE:
                allowed += rows[(room(_between(paths[rows])) >= needed).all(axis=(1, 2))].tolist()
        return bends[allowed[:ELITE]]

    sizes = np.linspace(0, 1.5, CANDIDATES)[:, None, None]
    elite = best(sizes * rng.normal(size=(CANDIDATES, *BEND_SHAPE)))
    if not len(elite):
        raise UserError(
            f"None of {CANDIDATES} paths stays inside the envelope. Choose another goal, or go in two steps."
        )
    candidate = elite[0]
    for _ in range(ROUNDS):  # The cross-entropy method.
        drawn = rng.normal(elite.mean(axis=0), elite.std(axis=0) + 0.03, (PER_ROUND, *BEND_SHAPE))
        elite = best(np.vstack([elite, drawn]))
    return Planned(line, bent(line, candidate), bent(line, elite[0]))


def _between(paths: np.ndarray) -> np.ndarray:
    """The waypoints, and points on the straight legs from each to the next."""
    along = np.linspace(0, WAYPOINTS - 1, CHECKS_PER_LEG * (WAYPOINTS - 1) + 1)
    return (1 - np.abs(along[:, None] - np.arange(WAYPOINTS))).clip(0) @ paths
