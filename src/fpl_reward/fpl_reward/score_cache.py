"""Traces that were computed before. Episodes and models never change, so none goes stale."""

import json
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path

import numpy as np

from fpl_core.axes import Trace
from fpl_core.grades import Grade, GradedTrace, grade_of
from fpl_core.project import Project
from fpl_reward.card import RewardCard

Key = tuple[str, str]
"""An episode id and a question."""


@dataclass(frozen=True, slots=True)
class ScoreCache:
    path: Path

    @classmethod
    def of(cls, project: Project, card: RewardCard) -> "ScoreCache":
        """The same weights answer differently to another prompt or camera."""
        identity = sha256((card.sha256 + card.backbone.model_dump_json()).encode()).hexdigest()
        return cls(project.cache / f"scores-3-{identity[:16]}.sqlite")

    @contextmanager
    def _open(self) -> Iterator[sqlite3.Connection]:
        self.path.parent.mkdir(exist_ok=True)
        with closing(sqlite3.connect(self.path, timeout=30)) as database, database:
            database.execute(
                "CREATE TABLE IF NOT EXISTS traces (episode, question, trace, PRIMARY KEY (episode, question))"
            )
            yield database

    def get(self, keys: Sequence[Key]) -> dict[Key, Trace]:
        query = "SELECT trace FROM traces WHERE episode = ? AND question = ?"
        try:
            with self._open() as database:
                rows = {key: database.execute(query, key).fetchone() for key in keys}
        except sqlite3.DatabaseError:
            self.path.unlink(missing_ok=True)  # Copied half-written, say. It holds nothing that cannot be redone.
            return {}
        return {key: trace_from_row(*json.loads(row[0])) for key, row in rows.items() if row}

    def put(self, traces: dict[Key, Trace]) -> None:
        rows = [(*key, json.dumps(trace_to_row(trace))) for key, trace in traces.items()]
        with self._open() as database:
            database.executemany("INSERT OR REPLACE INTO traces VALUES (?, ?, ?)", rows)


def trace_to_row(trace: Trace) -> tuple[list[float], list[float], float, Sequence[float]]:
    grade = grade_of(trace)
    return trace.times.tolist(), trace.values.tolist(), trace.uncertainty, grade.chances if grade else ()


def trace_from_row(times: list[float], values: list[float], uncertainty: float, chances: Sequence[float]) -> Trace:
    columns = np.array(times), np.array(values, np.float32), uncertainty
    return GradedTrace(*columns, grade=Grade(tuple(chances))) if chances else Trace(*columns)
