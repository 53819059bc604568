"""Finished runs on disk, a file each."""

from collections import defaultdict
from collections.abc import Callable, Container, Sequence
from dataclasses import dataclass
from pathlib import Path

from fpl_core.documents import Document, read_json
from fpl_core.progress import note
from fpl_core.store.files import write_json


class Round(Document):
    pairs: int
    labels: int
    """Used in this round and all before it."""
    steps: dict[str, list[int | None]]
    """Per goal and test rollout, the steps to success, or None for a failure."""
    shares: dict[str, float] = {}


class _Run(Document):
    task: str
    method: str
    seed: int
    rounds: list[Round]


Results = dict[tuple[str, str], list[list[Round]]]
"""By task and method: each seed's tested rounds."""


@dataclass(frozen=True, slots=True)
class Runs:
    folder: Path

    def ensure(self, task: str, method: str, seed: int, run: Callable[[], Sequence[Round]]) -> None:
        if not (path := self.folder / f"{task}-{method}-{seed}.json").exists():
            note(f"Running {method} on {task}, seed {seed}")
            self.folder.mkdir(parents=True, exist_ok=True)
            write_json(path, _Run(task=task, method=method, seed=seed, rounds=list(run())))

    def of(self, seeds: Container[int]) -> Results:
        results = defaultdict(list)
        for path in sorted(self.folder.glob("[!.]*.json")):
            if (run := read_json(_Run, path)).seed in seeds:
                results[run.task, run.method].append(run.rounds)
        return dict(results)
