"""Labels for pick-and-place, by a rule that reads only the instruction and the recorded arm.

In a success, the gripper's last closing marks where the object lay and its opening marks the goal. Another
instruction's goal is wherever that instruction's own successes let go.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from fpl_core.cell.kinematics import tool_pose
from fpl_core.episode import Episode, latest_at
from fpl_core.errors import UserError
from fpl_reward.progress.config import plain
from fpl_reward.progress.examples import Example

REACHED, MOVED, OVER_GOAL = 0.10, 0.03, 0.07
"""Metres: from the object; from where it was grasped; sideways from the goal."""
MARGIN = 0.15
"""A distance within this share of its threshold is too close to call."""
CLOSED, OPENING, OPENED = 0.2, 0.02, 0.15
"""Of the gripper's stroke: from its widest, and back from its tightest."""
SAME_PLACE = 0.12
ENOUGH_SUCCESSES = 5
MOST_OTHER_TASKS = 4


@dataclass(frozen=True, slots=True)
class Carry:
    """A success's path, and the steps at which the gripper has closed, starts to open, and has opened."""

    path: np.ndarray
    grasp: int
    opening: int
    opened: int

    @classmethod
    def of(cls, success: Episode) -> "Carry | None":
        if success.joints is None or success.gripper is None:
            return None
        gripper = success.gripper
        closings = np.flatnonzero(np.diff((gripper > gripper.min() + CLOSED).astype(int)) > 0) + 1
        if not len(closings):
            return None
        grasp = int(closings[-1])
        eased = np.maximum.accumulate(gripper[grasp:]) - gripper[grasp:]
        if eased[-1] < OPENED:
            return None
        opening, opened = (grasp + int(np.flatnonzero(eased < limit)[-1]) + 1 for limit in (OPENING, OPENED))
        carry = cls(tool_pose(success.joints)[:, :3, 3], grasp, opening, opened)
        return carry if np.linalg.norm(carry.source - carry.goal) > OVER_GOAL + MOVED else None

    @property
    def source(self) -> np.ndarray:
        return self.path[self.grasp, :2]

    @property
    def goal(self) -> np.ndarray:
        return self.path[self.opening, :2]

    def level(self, step: int, other_goal: np.ndarray | None = None) -> int | None:
        """Of the episode up to `step`. None where the arm alone does not say."""
        if step >= self.opening:
            return 3 if other_goal is not None else 5 if step >= self.opened else None
        from_object = np.linalg.norm(self.path[: step + 1] - self.path[self.grasp], axis=1)
        if step < self.grasp:
            return _by_distance(from_object.min(), REACHED, 2, 1)
        if (lifted := _by_distance(from_object[self.grasp :].max(), MOVED, 2, 3)) != 3:
            return lifted
        goal = self.goal if other_goal is None else other_goal
        return _by_distance(np.linalg.norm(self.path[step, :2] - goal), OVER_GOAL, 4, 3)


def _by_distance(distance: np.floating, threshold: float, within: int, beyond: int) -> int | None:
    return None if abs(distance - threshold) < MARGIN * threshold else within if distance < threshold else beyond


class ArmLabeller:
    name, cuts = "arm", 24
    labels: Literal["model-labelled", "scripted"] = "scripted"

    def __init__(self, successes: Iterable[Episode]) -> None:
        """Held-out episodes tell it nothing."""
        wording: dict[str, str] = {}
        ends, carried = defaultdict(list), False
        for success in successes:
            if carry := Carry.of(success):
                carried = True
                if not success.info.held_out:
                    task = wording.setdefault(plain(success.info.task), success.info.task.strip())
                    ends[task].append((carry.source, carry.goal))
        if not carried:
            raise UserError("No episode's recorded arm picks something up and lets go of it. Use a --labeller model.")
        self._places = {
            task: centre
            for task, places in ends.items()
            if len(places) >= ENOUGH_SUCCESSES
            and np.linalg.norm(places - (centre := np.median(places, axis=0)), axis=-1).max() < SAME_PLACE
        }
        """For each instruction whose object and goal stay put, those two places."""

    def candidates(self, success: Episode, cuts: Sequence[float]) -> Iterator[Example | None]:
        if not (carry := Carry.of(success)):
            yield from [None] * len(cuts)
            return
        own = success.info.task.strip()
        for task, goal in [(own, None), *self._other_goals(carry, own)]:
            for end_s in [*cuts, None] if task != own else cuts:
                level = carry.level(int(latest_at(success.times, np.array(end_s or np.inf))), goal)
                facts = {"episode": success.info.id, "end_s": end_s, "task": task, "relabelled": task != own}
                yield Example(**facts, level=level) if level else None

    def _other_goals(self, carry: Carry, own: str) -> list[tuple[str, np.ndarray]]:
        """Instructions that take an object from the same place to a plainly different one, the nearest first."""
        goals = [
            (task, goal)
            for task, (source, goal) in self._places.items()
            if plain(task) != plain(own)
            and np.linalg.norm(source - carry.source) < SAME_PLACE < np.linalg.norm(goal - carry.goal)
        ]
        return sorted(goals, key=lambda each: float(np.linalg.norm(each[1] - carry.goal)))[:MOST_OTHER_TASKS]
