"""How much an answer about a pair is expected to teach the reward model."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from fpl_core.axes import AxisScore
from fpl_core.judgement import Judgement

DEFAULT_UNCERTAINTY = 0.4
"""Of a z-score, for a model that gives none."""
INDIFFERENCE = 0.05
"""The difference in z-score at which a judge starts to be sure."""
CLOSE = 0.5
"""A difference in z-score."""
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

    def fineness(self, judgements: Iterable[Judgement]) -> np.ndarray:
        """Per axis: of the judged pairs that the model puts close together, the share that had a winner.

        On a yes-or-no axis such pairs are plain ties, and asking for more of them teaches nothing.
        """
        rows, columns = ({name: index for index, name in enumerate(names)} for names in (self.episodes, self.questions))
        answers = [
            (rows[j.episode_a], rows[j.episode_b], columns[j.axis], j.winner != "tie")
            for j in judgements
            if j.winner != "skip" and j.axis in columns and j.episode_a in rows and j.episode_b in rows
        ]
        a, b, axis, decided = np.array(answers, int).reshape(-1, 4).T
        close = np.abs(self.z[a, axis] - self.z[b, axis]) < CLOSE
        return (np.bincount(axis, close * decided, len(columns)) + 1) / (np.bincount(axis, close, len(columns)) + 2)


def change(before: np.ndarray, after: np.ndarray) -> float:
    """The mean square difference of two models' z-scores, where both have one. It is never 0."""
    squares = np.square(after - before)
    return float(np.nansum(squares) + 1) / (np.isfinite(squares).sum() + 1)


def information(lead: np.ndarray, variance: np.ndarray) -> np.ndarray:
    """Bits that an answer gives about a difference in z-score that is normal with this mean and variance.

    It is the doubt about the answer, less the doubt that would remain if the difference were known (Houlsby et
    al., 2011). So a pair that is known to be a tie is worth as little as one that is known to be a rout.
    """
    square, spread = (lead / INDIFFERENCE) ** 2, variance / INDIFFERENCE**2
    doubt = np.exp(-square / (2 * _C2 * (spread + 1)))
    remaining = np.sqrt(_C2 / (spread + _C2)) * np.exp(-square / (2 * (spread + _C2)))
    return doubt - remaining
