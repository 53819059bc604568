"""How much an answer about a pair is expected to teach the reward model."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fpl_core.axes import AxisScore
from fpl_core.judgement import Winner

DEFAULT_UNCERTAINTY = 0.4
"""Of a z-score, for a model that gives none."""
INDIFFERENCE = 0.05
"""The difference in z-score at which a judge starts to be sure."""
NARROW = (0.2, 1.0)
"""The range of a narrow lead, in z-score."""
FOCUS = 8
"""The higher, the more of the pairs go to the least settled axis."""
_C2 = np.pi * np.log(2) / 2


@dataclass(frozen=True, slots=True)
class Beliefs:
    """A reward model's z-scores and their standard deviations, (episodes, axes). NaN where it has none."""

    episodes: tuple[str, ...]
    questions: tuple[str, ...]
    z: np.ndarray
    uncertainty: np.ndarray

    @classmethod
    def of(cls, scores: Sequence[AxisScore], questions: Sequence[str]) -> "Beliefs":
        """`scores` holds each episode's scores together, in the order of `questions`."""
        values = np.array([(score.z, score.uncertainty) for score in scores]).reshape(-1, len(questions), 2)
        episodes = tuple(score.episode for score in scores[:: len(questions)])
        return cls(episodes, tuple(questions), values[..., 0], np.nan_to_num(values[..., 1], nan=DEFAULT_UNCERTAINTY))


class TrackRecord:
    """How the model's calls on narrow leads fared against answers that it had not learned from.

    Where they nearly always hold, the axis is learned. Where they hardly ever do, it is a yes-or-no axis, on which
    such pairs are plain ties. Only in between is there much left to teach.
    """

    def __init__(self) -> None:
        self._tallies: dict[str, np.ndarray] = defaultdict(lambda: np.zeros(2))

    def add(self, question: str, lead: float, winner: Winner) -> None:
        """`lead` is a's z-score less b's."""
        if winner != "skip" and NARROW[0] < abs(lead) < NARROW[1]:
            self._tallies[question][int(winner == ("a" if lead > 0 else "b"))] += 1

    def fade(self) -> None:
        """For a new model, of which the old one's record says less."""
        for tally in self._tallies.values():
            tally /= 2

    def shares(self, questions: Sequence[str]) -> np.ndarray:
        """Of the coming pairs, for each axis."""
        failed, held = np.transpose([self._tallies[question] + 0.5 for question in questions])
        weights = (failed * held / (failed + held) ** 2) ** FOCUS
        return weights / weights.sum()


def information(lead: np.ndarray, variance: np.ndarray) -> np.ndarray:
    """Bits that an answer gives about a difference in z-score that is normal with this mean and variance.

    It is the doubt about the answer, less the doubt that would remain if the difference were known (Houlsby et
    al., 2011). So a pair that is known to be a tie is worth as little as one that is known to be a rout.
    """
    square, spread = (lead / INDIFFERENCE) ** 2, variance / INDIFFERENCE**2
    doubt = np.exp(-square / (2 * _C2 * (spread + 1)))
    remaining = np.sqrt(_C2 / (spread + _C2)) * np.exp(-square / (2 * (spread + _C2)))
    return doubt - remaining
