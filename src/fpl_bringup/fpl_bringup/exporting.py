"""Handing a reward model's scores to the exports."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from fpl_core.actions import ActionSpace
from fpl_core.export.columns import Version
from fpl_core.export.lerobot import Conditioning, check_free, export_lerobot, exportable
from fpl_core.progress import note
from fpl_core.project import Project


def score_and_export(
    project: Project,
    folder: Path,
    version: Version = "v2.1",
    episodes: Sequence[str] = (),
    axes: Sequence[str] = (),
    reward: str | None = None,
    scores: bool = True,
    action_space: ActionSpace | None = None,
) -> dict[str, Any]:
    """Write a LeRobot dataset whose tasks carry the z-scores on `axes` (default: all) of a reward model."""
    check_free(folder)
    infos = [project.episodes.info(episode) for episode in dict.fromkeys(episodes)] or project.episodes.infos()
    infos = exportable([info for info in infos if action_space in (None, info.action_space)])
    conditioning = Conditioning()
    if scores and (reward or axes or project.models.names("reward")):
        conditioning = _conditioning(project, [info.id for info in infos], axes, reward)
    elif scores:
        note("There is no reward model yet, so the tasks carry no scores.")
    return export_lerobot(project, infos, folder, version, conditioning)


def _conditioning(project: Project, episodes: Sequence[str], axes: Sequence[str], reward: str | None) -> Conditioning:
    from fpl_reward.scoring import Scoring

    scoring = Scoring(project, reward)
    z: dict[str, dict[str, float]] = defaultdict(dict)
    for score in scoring.score(episodes, axes):
        z[score.episode][score.axis] = score.z
    return Conditioning(scoring.card.name, list({axis.slug: axis for axis in scoring.axes(axes)}.values()), z)
