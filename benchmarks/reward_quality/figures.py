"""The figures, each from a function that gives episodes' traces. Oracle values are read only here."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np

from benchmarks.reward_quality.scenes import Take
from fpl_core.axes import Axis, Trace
from fpl_reward.backbone import Encoded, RewardModel
from fpl_sim.oracle import NOTICEABLE
from fpl_sim.task import bowl_axis

Tracer = Callable[[Sequence[Take], Sequence[str]], list[list[Trace]]]
NEAR_S = 0.5
CARELESS_DROP = 0.08


def tracer(backbone: RewardModel, encoded: dict[int, Encoded] | None = None) -> Tracer:
    """Each take is encoded once. Backbones with one vision tower may share `encoded`."""
    kept = {} if encoded is None else encoded

    def trace(takes: Sequence[Take], wordings: Sequence[str]) -> list[list[Trace]]:
        kept.update({id(take): backbone.encode(take.episode) for take in takes if id(take) not in kept})
        questions = [Axis.from_wording(wording).question for wording in wordings]
        return backbone.encoded_traces([kept[id(take)] for take in takes], questions)

    return trace


def totals(trace: Tracer, takes: Sequence[Take], wordings: Sequence[str]) -> np.ndarray:
    """(episodes, wordings)."""
    return np.array([[each.total for each in row] for row in trace(takes, wordings)])


def right_orders(scores: np.ndarray, takes: Sequence[Take], axis: str) -> np.ndarray:
    """(winner, loser): 1 or 0 for every pair of episodes that the oracle would not call a tie, else NaN."""
    truth = np.array([take.verdict.truth[axis] for take in takes])
    decided = truth[:, None] - truth > NOTICEABLE.get(axis, 0.0)
    return np.where(decided, (np.sign(scores[:, None] - scores) + 1) / 2, np.nan)


def accuracy(trace: Tracer, takes: Sequence[Take], wordings: Mapping[str, Sequence[str]]) -> dict[str, float]:
    """Per axis, the mean over its wordings."""
    columns = iter(totals(trace, takes, [text for texts in wordings.values() for text in texts]).T)
    return {
        axis: float(np.mean([np.nanmean(right_orders(next(columns), takes, axis)) for _ in texts]))
        for axis, texts in wordings.items()
    }


def localisation(trace: Tracer, takes: Sequence[Take], axes: Sequence[str]) -> dict[str, float]:
    """How often a trace marks the cube's landing: by its peak for that bowl, by its trough for care after a drop.

    `chance` picks any step, and `last_step` the last.
    """
    hits: dict[str, list[np.ndarray]] = {"bowl": [], "care": []}
    for take, row in zip(takes, trace(takes, axes), strict=True):
        verdict, traces = take.verdict, dict(zip(axes, row, strict=True))
        if verdict.landed_s is None:
            continue
        near = np.abs(row[0].times - verdict.landed_s) <= NEAR_S
        if verdict.bowl:
            hits["bowl"].append(
                np.array([near[traces[bowl_axis(verdict.bowl)].values.argmax()], near.mean(), near[-1]])
            )
        if verdict.drop > CARELESS_DROP:
            hits["care"].append(np.array([near[traces["care"].values.argmin()], near.mean(), near[-1]]))
    overall = np.mean([*hits["bowl"], *hits["care"]], axis=0).tolist()
    by_kind = {kind: float(np.mean(rows, axis=0)[0]) for kind, rows in hits.items()}
    return dict(zip(("all", "chance", "last_step"), overall, strict=True)) | by_kind


def shift(trace: Tracer, usual: Sequence[Take], changed: Sequence[Take], axes: Sequence[str]) -> np.ndarray:
    """Per axis, the mean absolute change in an attempt's score, in standard deviations over `usual`."""
    before = totals(trace, usual, axes)
    return np.abs(totals(trace, changed, axes) - before[: len(changed)]).mean(axis=0) / before.std(axis=0)
