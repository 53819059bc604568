"""Traces that were computed before. Episodes and models never change, so none goes stale."""

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from fpl_core.axes import Trace
from fpl_core.project import Project
from fpl_reward.card import RewardCard

Key = tuple[str, str]
"""An episode id and a question."""


@dataclass(frozen=True, slots=True)
class ScoreCache:
    path: Path

    @classmethod
    def of(cls, project: Project, card: RewardCard) -> "ScoreCache":
        return cls(project.cache / f"scores-2-{card.sha256[:16]}.sqlite")

    @contextmanager
    def _open(self) -> Iterator[sqlite3.Connection]:
        self.path.parent.mkdir(exist_ok=True)
        with closing(sqlite3.connect(self.path, timeout=30)) as database, database:
            database.execute(
                "CREATE TABLE IF NOT EXISTS traces "
                "(episode, question, times, scores, uncertainty, PRIMARY KEY (episode, question))"
            )
            yield database

    def get(self, keys: Sequence[Key]) -> dict[Key, Trace]:
        query = "SELECT times, scores, uncertainty FROM traces WHERE episode = ? AND question = ?"
        try:
            with self._open() as database:
                rows = {key: database.execute(query, key).fetchone() for key in keys}
        except sqlite3.DatabaseError:
            self.path.unlink(missing_ok=True)  # Copied half-written, say. It holds nothing that cannot be redone.
            return {}
        return {
            key: Trace(np.frombuffer(row[0]), np.frombuffer(row[1], np.float32), row[2])
            for key, row in rows.items()
            if row
        }

    def put(self, traces: dict[Key, Trace]) -> None:
        rows = [
            (*key, trace.times.tobytes(), trace.values.tobytes(), trace.uncertainty) for key, trace in traces.items()
        ]
        with self._open() as database:
            database.executemany("INSERT OR REPLACE INTO traces VALUES (?, ?, ?, ?, ?)", rows)
