"""What flows from a running robot. Times are seconds on this computer's clock."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np


@dataclass(frozen=True, slots=True)
class Frame:
    camera: str
    time: float
    jpeg: bytes


@dataclass(frozen=True, slots=True)
class Step:
    """One tick: what was measured, and what was done."""

    time: float
    joints: np.ndarray
    gripper: float
    episode: str = ""
    """Empty unless a policy is in control."""
    proposed: np.ndarray | None = None
    executed: np.ndarray | None = None
    """None if the arm was given no action."""
    interventions: tuple[str, ...] = ()
    targets: Mapping[str, float] = field(default_factory=dict)
