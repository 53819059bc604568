"""How much of its task an episode got done, from 1 (nothing) to 5 (all of it)."""

from dataclasses import dataclass

import numpy as np

from fpl_core.axes import Axis, AxisScale, AxisScore, Trace

COMPLETION = Axis.from_wording("task completion")
INSTRUCTION_MARK = "task:"
"""An axis that starts like this is completion of the instruction that follows, and not of the episode's own."""
LEVELS = np.arange(1, 6)
SUCCESS = 5
SCALE = AxisScale.of((LEVELS - 1) / 4)
"""Of rewards spread evenly over the levels. A project's own spread would blow noise up wherever all succeed."""
SURE = 0.6
"""A grade with less confidence is for a person to check."""


@dataclass(frozen=True, slots=True)
class Grade:
    chances: tuple[float, ...]
    """Of each level. What is missing from 1 is the chance that the model gives some other answer."""

    @property
    def answered(self) -> float:
        return sum(self.chances)

    @property
    def _shares(self) -> np.ndarray:
        return np.array(self.chances) / self.answered

    @property
    def level(self) -> int:
        """The median, which has the least absolute error."""
        return int(LEVELS[np.searchsorted(self._shares.cumsum(), 0.5)])

    @property
    def score(self) -> float:
        return float(self._shares @ LEVELS)

    @property
    def reward(self) -> float:
        """From 0 to 1."""
        return min(1.0, max(0.0, (self.score - 1) / 4))

    @property
    def confidence(self) -> float:
        return self.chances[self.level - 1]

    @property
    def spread(self) -> float:
        """The standard deviation of `reward`."""
        return float(self._shares @ (LEVELS - self.score) ** 2) ** 0.5 / 4

    def to_json(self) -> dict[str, object]:
        return {name: getattr(self, name) for name in ("level", "score", "reward", "confidence", "chances")}


@dataclass(frozen=True, slots=True, kw_only=True)
class GradedTrace(Trace):
    """Its running sum is the reward of each prefix of the episode."""

    grade: Grade

    @classmethod
    def of(cls, times: np.ndarray, chances: np.ndarray) -> "GradedTrace":
        """`chances` are (times, levels)."""
        grades = [Grade(tuple(row)) for row in chances.tolist()]
        steps = np.diff([grade.reward for grade in grades], prepend=0).astype(np.float32)
        return cls(times, steps, grades[-1].spread / SCALE.std, grade=grades[-1])


def is_about_progress(axis: Axis) -> bool:
    return axis.question == COMPLETION.question or axis.question.startswith(INSTRUCTION_MARK)


def grade_of(trace: Trace) -> Grade | None:
    return trace.grade if isinstance(trace, GradedTrace) else None


def described(score: AxisScore) -> dict[str, object]:
    """The score as JSON, with its grade if it has one."""
    return score.to_json() | (grade.to_json() if (grade := grade_of(score.trace)) else {})
