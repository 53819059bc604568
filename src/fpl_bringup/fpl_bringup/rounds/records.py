"""What is stored of each round: one file when it begins, and one when it is finished. Neither is ever changed."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from fpl_core.documents import Document, read_json
from fpl_core.profiles import Target
from fpl_core.project import Project
from fpl_core.store.files import folders_with, new_folder, write_json

START_FILE, RESULT_FILE = "start.json", "result.json"


class Start(Document):
    format: Literal[1] = 1
    number: int
    tag: str
    """Names the round's folder, rollouts and models, and keeps them apart from another copy's."""
    policy: str | None
    """The one that rolls out. The first round may have none, and learns from the episodes that are there."""
    rollouts_before: int
    pairs_before: int

    def model(self, role: str) -> str:
        return f"{self.tag}-{role}"


class Trial(Document):
    """Simulated rollouts, on the same layouts in every round."""

    targets: dict[str, Target]
    rollouts: int
    success: float
    interval: tuple[float, float]
    steps: float | None
    bowls: dict[str, float]


class Result(Document):
    format: Literal[1] = 1
    number: int
    reward: str
    policy: str
    episodes: int
    pairs: int
    accuracy: dict[str, float | None]
    """Per axis, on held-out episodes."""
    trial: Trial | None
    reward_options: tuple[str, ...]
    policy_options: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Rounds:
    project: Project

    @property
    def folder(self) -> Path:
        return self.project.root / "rounds"

    def finished(self) -> list[Result]:
        results = [read_json(Result, self.folder / tag / RESULT_FILE) for tag in folders_with(self.folder, RESULT_FILE)]
        return sorted(results, key=lambda result: result.number)

    def unfinished(self, number: int) -> Start | None:
        starts = (read_json(Start, self.folder / tag / START_FILE) for tag in folders_with(self.folder, START_FILE))
        return next((start for start in starts if start.number == number), None)

    def begin(self, start: Start) -> Start:
        with new_folder(self.folder / start.tag) as draft:
            write_json(draft / START_FILE, start)
        return start

    def finish(self, start: Start, result: Result) -> None:
        write_json(self.folder / start.tag / RESULT_FILE, result)
