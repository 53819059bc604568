"""How far grades lie from the true levels."""

from collections.abc import Sequence
from statistics import fmean

import numpy as np

from fpl_core.documents import Document
from fpl_core.grades import SUCCESS

MIDDLE = 3


class Errors(Document):
    examples: int
    mae: float
    false_success_rate: float | None
    """The share of the examples below level 5 that were given a 5."""
    always_3: float
    """The error of answering 3 to everything."""

    @classmethod
    def of(cls, true: np.ndarray, given: np.ndarray) -> "Errors":
        failed = given[true < SUCCESS]
        return cls(
            examples=len(true),
            mae=np.abs(given - true).mean(),
            false_success_rate=(failed == SUCCESS).mean() if len(failed) else None,
            always_3=np.abs(MIDDLE - true).mean(),
        )


class ErrorReport(Document):
    pooled: Errors
    sources: dict[str, Errors]
    mae_over_sources: float
    """The mean of the sources' errors, which is how RoboRewardBench ranks models."""

    @classmethod
    def of(cls, sources: Sequence[str], true_levels: Sequence[int], given_levels: Sequence[int]) -> "ErrorReport":
        names, true, given = np.array(sources), np.array(true_levels), np.array(given_levels)
        each = {name: Errors.of(true[names == name], given[names == name]) for name in sorted(set(sources))}
        return cls(pooled=Errors.of(true, given), sources=each, mae_over_sources=fmean(e.mae for e in each.values()))
