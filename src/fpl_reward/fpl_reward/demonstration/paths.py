"""Paths in joint space: (..., WAYPOINTS, 7). All have the same length, so that their costs compare."""

import numpy as np

from fpl_core.actions import ARM_JOINTS
from fpl_core.cell.kinematics import LOWER, UPPER

WAYPOINTS = 21
BEND_SHAPE = (3, ARM_JOINTS)
BEND_RAD = 0.4
"""How far each joint typically leaves the direct path, halfway along it."""
SHORTEST_RAD = 0.06
_ALONG = np.linspace(0, 1, WAYPOINTS)
_HALF_WAVES = np.arange(1, BEND_SHAPE[0] + 1)
_BASIS = BEND_RAD * np.sin(np.pi * np.outer(_ALONG, _HALF_WAVES)) / _HALF_WAVES**1.5


def travelled(joints: np.ndarray) -> np.ndarray:
    """How far (rad) the joints (steps, 7) have come at each step."""
    return np.linalg.norm(np.diff(joints, axis=0, prepend=joints[:1]), axis=1).cumsum()


def evenly(joints: np.ndarray, values: np.ndarray) -> np.ndarray:
    """`values` (steps, n) at even distances along the path. Pauses and speed leave no mark."""
    along = travelled(joints)
    return np.column_stack([np.interp(np.linspace(0, along[-1], WAYPOINTS), along, column) for column in values.T])


def mean_along(paths: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Of `values` (..., WAYPOINTS), by distance: waypoints that crowd together count for no more."""
    legs = np.linalg.norm(np.diff(paths, axis=-2), axis=-1)
    return np.average((values[..., 1:] + values[..., :-1]) / 2, axis=-1, weights=legs)


def direct(start: np.ndarray, goal: np.ndarray) -> np.ndarray:
    return start[..., None, :] + _ALONG[:, None] * (goal - start)[..., None, :]


def bent(path: np.ndarray, bends: np.ndarray) -> np.ndarray:
    """Smoothly, with the same ends. Standard normal `bends` (..., *BEND_SHAPE) give typical detours."""
    return np.clip(path + _BASIS @ bends, LOWER, UPPER)


def rivals(paths: np.ndarray, groups: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """(paths, count, WAYPOINTS, 7): other ways between the ends of each path. The first is the direct one.

    Up to three in four borrow the detour of a path of another group. A person made those too, so a cost cannot
    tell them from the demonstration by its style alone.
    """
    lines = direct(paths[:, 0], paths[:, -1])
    sizes = np.append(0.0, rng.uniform(0.3, 1.5, count - 1))[:, None, None]
    made = bent(lines[:, None], sizes * rng.normal(size=(len(paths), count, *BEND_SHAPE)))
    detours = paths - lines
    for row, group in enumerate(groups):
        lenders = rng.permutation(np.flatnonzero(groups != group))[: 3 * count // 4]
        made[row, count - len(lenders) :] = lines[row] + detours[lenders]
    return made
