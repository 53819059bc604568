"""Where each tracked object was last seen."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from fpl_core.cell.objects import POSE, POSE_STALE_S, Position, pose_position
from fpl_core.errors import UserError


class Tracking:
    def __init__(self, topics: Mapping[str, str], base_frame: str) -> None:
        self.topics, self._base_frame = topics, base_frame
        self.positions: dict[str, Position] = {}
        self._seen: dict[str, float] = {}
        self._faults: dict[str, str] = {}

    def on_pose(self, time: float, name: str, message: Any) -> None:
        try:
            if position := pose_position(message, self.topics[name], self._base_frame):
                self.positions[name], self._seen[name], self._faults[name] = position, time, ""
        except UserError as error:
            self._faults[name] = str(error)

    def state(self) -> np.ndarray:
        """Every object's position, in the order of `position_names(topics)`."""
        return np.ravel([self.positions[name] for name in self.topics])

    def unseen(self, now: float) -> dict[str, float]:
        """The objects that have been out of sight for too long, and for how long (s)."""
        ages = {name: now - self._seen.get(name, -math.inf) for name in self.topics}
        return {name: age for name, age in ages.items() if age > POSE_STALE_S}

    def problem(self, now: float) -> str | None:
        for name in self.unseen(now):
            silent = f"no {POSE} of {name} arrives on {self.topics[name]}. Start its tracker, or edit pose_topics."
            return self._faults.get(name) or silent
        return None
