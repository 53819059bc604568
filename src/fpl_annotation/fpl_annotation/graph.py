"""The comparison graph: which episodes can meet, which have met, and who judged them."""

from collections import defaultdict
from collections.abc import Iterable, Mapping

import numpy as np

from fpl_core.episode import EpisodeInfo

Pair = tuple[int, int]
"""Two episodes' rows, the lower first."""


def pair_of(one: int, other: int) -> Pair:
    return (int(one), int(other)) if one < other else (int(other), int(one))


class ComparisonGraph:
    def __init__(self) -> None:
        self.ids: list[str] = []
        self.rows: dict[str, int] = {}
        self.judges: dict[Pair, set[str]] = {}
        self.degree = np.zeros(0, int)
        self.component = np.zeros(0, int)
        self.held_out = np.zeros(0, bool)
        self.task = np.zeros(0, int)
        self.kind = np.zeros((0, 3), int)
        """What made each episode, what it was asked for and how it ended, as codes."""
        self.targets: dict[int, Mapping[str, float]] = {}
        """What each steered rollout was asked for, by slug."""
        self.groups: list[np.ndarray] = []
        """Rows that are worth comparing with each other."""
        self._codes: dict[object, int] = {}

    def add_episodes(self, infos: Iterable[EpisodeInfo]) -> None:
        if not (new := [info for info in infos if info.id not in self.rows]):
            return
        rows = range(len(self.ids), len(self.ids) + len(new))
        self.rows.update(zip((info.id for info in new), rows, strict=True))
        self.ids += [info.id for info in new]
        self.targets |= {row: info.targets for row, info in zip(rows, new, strict=True) if info.targets}
        self.degree = np.append(self.degree, [0] * len(new))
        self.component = np.append(self.component, rows)
        self.held_out = np.append(self.held_out, [info.held_out for info in new])
        self.task = np.append(self.task, [self._code(info.task) for info in new])
        kinds = [((info.source, info.policy), tuple(sorted(info.targets.items())), info.outcome) for info in new]
        self.kind = np.concatenate([self.kind, [[self._code(fact) for fact in kind] for kind in kinds]])
        self._regroup()

    def add(self, pair: Pair, annotator: str, joins: bool) -> None:
        """A pair that was only skipped counts as seen, but `joins` nothing."""
        if pair not in self.judges:
            for row in pair:
                self.degree[row] += 1
        self.judges.setdefault(pair, set()).add(annotator)
        kept, joined = self.component[pair[0]], self.component[pair[1]]
        if joins and kept != joined:
            self.component[self.component == joined] = kept

    def _code(self, fact: object) -> int:
        return self._codes.setdefault(fact, len(self._codes))

    def _regroup(self) -> None:
        """One task and one side of the held-out split: training drops a pair that straddles it."""
        shares_task = np.bincount(2 * self.task + self.held_out)[2 * self.task + self.held_out] > 1
        groups = defaultdict(list)
        for row, key in enumerate(zip(np.where(shares_task, self.task, -1), self.held_out, strict=True)):
            groups[key].append(row)
        self.groups = [np.array(rows) for rows in groups.values() if len(rows) > 1]
