"""Graded examples, made from successes alone: cut short, or put under another instruction."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from typing import Literal, Protocol

import numpy as np
from pydantic import Field, PositiveFloat

from fpl_core.documents import Document, now, read_json
from fpl_core.episode import Episode, EpisodeInfo
from fpl_core.errors import UserError
from fpl_core.grades import SUCCESS
from fpl_core.progress import track
from fpl_core.project import Project
from fpl_core.store.files import unique_name, write_json
from fpl_reward.progress.config import ProgressConfig

FOLDER = "examples"
MAX_TASK_CHARS = 1000


class Example(Document):
    episode: str
    end_s: PositiveFloat | None = None
    """Where the episode is cut, if it is."""
    task: str = Field(min_length=1, max_length=MAX_TASK_CHARS)
    relabelled: bool = False
    level: int = Field(ge=1, le=SUCCESS)

    @property
    def kind(self) -> str:
        return ("success", "clipped", "relabelled", "both")[bool(self.end_s) + 2 * self.relabelled]


class ExampleSet(Document):
    format: Literal[1] = 1
    created: datetime = Field(default_factory=now)
    labels: Literal["model-labelled", "scripted"]
    labeller: str
    rejected: int
    """Candidates that did not pass validation."""
    examples: tuple[Example, ...]


class Labeller(Protocol):
    name: str
    cuts: int
    """Per episode, by default."""
    labels: Literal["model-labelled", "scripted"]

    def candidates(self, success: Episode, cuts: Sequence[float]) -> Iterable[Example | None]:
        """Examples made from a success, with None for each that validation threw out."""
        ...


def successes(project: Project, named: Sequence[str], everything: bool) -> list[EpisodeInfo]:
    """The named episodes, or all, or else those that were recorded as successes."""
    infos = [project.episodes.info(name) for name in dict.fromkeys(named)] or [
        info
        for info in project.episodes.infos()
        if info.outcome == "success" or (everything and info.outcome != "failure")
    ]
    if not infos:
        raise UserError("No episode is recorded as a success. Name those that succeeded, or pass --all if all did.")
    if odd := next(
        (info for info in infos if not (info.cameras and 0 < len(info.task.strip()) <= MAX_TASK_CHARS)), None
    ):
        raise UserError(
            f"Episode {odd.id} needs a camera and an instruction of up to {MAX_TASK_CHARS} characters. "
            "Import it with --task, or name the others."
        )
    return infos


def make_examples(
    project: Project, infos: Sequence[EpisodeInfo], labeller: Labeller, cuts: int, seed: int
) -> ExampleSet:
    """Stores them as the project's newest set."""
    rng = np.random.default_rng(seed)

    def made() -> Iterator[Example | None]:
        for info in track(infos, "Making examples"):
            success = project.episodes.load(info.id)
            yield Example(episode=info.id, task=info.task.strip(), level=SUCCESS)
            yield from labeller.candidates(success, _cut_times(success, cuts, rng))

    found = list(made())
    kept = tuple(filter(None, found))
    if len(kept) == len(infos):
        raise UserError(f"None of {len(found) - len(kept)} made examples passed validation. Use another --labeller.")
    result = ExampleSet(labels=labeller.labels, labeller=labeller.name, rejected=len(found) - len(kept), examples=kept)
    (project.root / FOLDER).mkdir(exist_ok=True)
    write_json(project.root / FOLDER / f"{unique_name()}.json", result)
    return result


def _cut_times(success: Episode, count: int, rng: np.random.Generator) -> list[float]:
    """One from each of `count` equal stretches, at moments that the compact network reads."""
    inner = success.every(ProgressConfig.model_fields["period_s"].default).times[1:-1]
    return [float(rng.choice(stretch)) for stretch in np.array_split(inner, max(count, 1))[:count] if len(stretch)]


def newest_examples(project: Project) -> ExampleSet:
    sets = [read_json(ExampleSet, path) for path in (project.root / FOLDER).glob("[!.]*.json")]
    if not sets:
        raise UserError("There are no graded examples yet. Make them from your successes with `fpl progress examples`.")
    return max(sets, key=lambda each: each.created)
