"""Reading a driver's or a teleoperator's messages."""

from collections.abc import Sequence

import numpy as np

from fpl_core.errors import UserError

GRIPPER_MOVEMENT = 0.02


def named_positions(names: Sequence[str], positions: Sequence[float], wanted: Sequence[str]) -> np.ndarray | None:
    """The `wanted` joints by name, whatever the message's order; None if it does not hold them all."""
    found = dict(zip(names, positions, strict=False))
    if not all(name in found for name in wanted):
        return None
    values = np.array([found[name] for name in wanted], np.float64)
    if not np.isfinite(values).all():
        raise UserError(f"Joint {wanted[int(np.argmin(np.isfinite(values)))]} has a position that is not a number.")
    return values


class GripperIntent:
    """What the gripper was told, judged by how it moves: it stays "closed" while it is stalled on an object."""

    def __init__(self, closure: float) -> None:
        self._anchor, self._intent = closure, float(closure > 0.1)

    def update(self, closure: float) -> float:
        if abs(closure - self._anchor) > GRIPPER_MOVEMENT:
            self._anchor, self._intent = closure, float(closure > self._anchor)
        return self._intent


def gripper_intent(closures: np.ndarray) -> np.ndarray:
    """Per step, from the movement that followed it."""
    intent = GripperIntent(closures[0])
    return np.array([intent.update(closure) for closure in np.append(closures[1:], closures[-1])])
