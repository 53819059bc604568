"""The Python API for notebooks: open a project, read an episode, score it."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from PIL import Image

from fpl_core.axes import AxisScore
from fpl_core.episode import Episode, EpisodeInfo
from fpl_core.errors import UserError, choices
from fpl_core.export.scores import score_rows
from fpl_core.judgement import Judgement
from fpl_core.pictures.images import decode_jpeg
from fpl_core.project import Project
from fpl_core.readers.recording import Importer, find_episode
from fpl_core.readers.source import ImportOptions
from fpl_core.store.rewards import find_reward

if TYPE_CHECKING:
    from fpl_reward.scoring import Scoring

__all__ = ["AxisScore", "Episode", "Lab", "UserError", "open_project", "picture"]
Name = str | PathLike[str]


class Lab:
    """An open project. Mistakes raise `UserError`, with the line that the `fpl` command would print."""

    def __init__(self, project: Project) -> None:
        self.project = project
        self._scorings: dict[str, Scoring] = {}

    def __repr__(self) -> str:
        return f"<project {self.project.root}: {len(self.project.episodes.ids())} episodes>"

    def episodes(self) -> list[EpisodeInfo]:
        return self.project.episodes.infos()

    def judgements(self) -> list[Judgement]:
        return self.project.judgements.all()

    def episode(self, name: Name) -> Episode:
        """By its id, or from the path of a recording that was never imported."""
        return find_episode(self.project, str(name))

    def add(self, *paths: Name, robot: str = "droid", **options: Any) -> list[EpisodeInfo]:
        """Import recordings, with the fields of `ImportOptions`. The good ones are in even if this raises."""
        importer = Importer(self.project, ImportOptions(robot=self.project.robot(robot), **options))
        imported = importer.add([Path(path).expanduser() for path in paths])
        if importer.faults:
            raise UserError(" ".join(importer.faults))
        return [each.info for each in imported]

    def score(
        self, episode: Name | Episode, axes: str | Sequence[str] = (), model: str | None = None
    ) -> dict[str, AxisScore]:
        """By axis slug. Axes are in any words; the default is those that the newest reward model was trained on."""
        scores = self._scoring(model).score([episode if isinstance(episode, Episode) else str(episode)], _listed(axes))
        return {score.axis: score for score in scores}

    def score_table(self, axes: str | Sequence[str] = (), model: str | None = None) -> list[dict[str, Any]]:
        """A row for every episode and axis, ready for `pandas.DataFrame`."""
        scoring = self._scoring(model)
        scores = scoring.score(scoring.readable(), _listed(axes))
        return score_rows(scores, {info.id: info for info in self.episodes()})

    def _scoring(self, model: str | None) -> "Scoring":
        from fpl_reward.scoring import Scoring

        name = find_reward(self.project.models, model)
        if name not in self._scorings:
            self._scorings = {name: Scoring(self.project, name)}  # One model at a time: it may fill the GPU.
        return self._scorings[name]


def open_project(folder: Name = ".") -> Lab:
    return Lab(Project.open(Path(folder)))


def picture(episode: Episode, camera: str, step: int = 0) -> Image.Image:
    """One frame in RGB. A notebook shows it, and `numpy.asarray` takes it."""
    if camera not in episode.frames:
        raise UserError(f'Episode {episode.info.id} has no camera "{camera}". ' + choices(camera, episode.frames))
    return decode_jpeg(episode.frames[camera][step])


def _listed(axes: str | Sequence[str]) -> Sequence[str]:
    return [axes] if isinstance(axes, str) else axes
