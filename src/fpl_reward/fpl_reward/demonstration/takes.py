"""Demonstrated episodes as paths of equal length, among the objects that all of them know of."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fpl_core.episode import EpisodeInfo
from fpl_core.errors import UserError
from fpl_core.progress import track
from fpl_core.project import Project
from fpl_reward.demonstration.paths import SHORTEST_RAD, WAYPOINTS, evenly, travelled
from fpl_reward.demonstration.state import Layout, recorded_places
from fpl_reward.demonstration.store import Demonstration

MAX_DEMONSTRATIONS = 2000


@dataclass(frozen=True, slots=True)
class Takes:
    infos: list[EpisodeInfo]
    layout: Layout
    paths: np.ndarray
    """(demonstrations, waypoints, 7)."""
    places: dict[str, np.ndarray]
    """Per object, (demonstrations, waypoints, 3 or 1)."""
    lacking: dict[str, str]
    """Objects that only some of them know of, each with an episode that does not."""


def read_takes(project: Project, demonstrations: Sequence[Demonstration], robot: str | None = None) -> Takes:
    """`robot` gives the tool's length. By default it is sim for simulated episodes, and otherwise droid."""
    if len(demonstrations) > MAX_DEMONSTRATIONS:
        raise UserError(f"{len(demonstrations)} demonstrations are more than the limit of {MAX_DEMONSTRATIONS}.")
    infos, paths, scenes = [], [], []
    for each in track(demonstrations, "Reading demonstrations"):
        episode = project.episodes.load(each.episode)
        if episode.joints is None or travelled(episode.joints)[-1] < SHORTEST_RAD:
            raise UserError(f"Episode {each.episode} shows no motion of a seven-joint arm. Leave it out.")
        still = {
            name: np.tile(place, (WAYPOINTS, 1)) for name, place in (project.settings.objects | each.places).items()
        }
        scenes.append(still | {name: evenly(episode.joints, at) for name, at in recorded_places(episode).items()})
        infos.append(episode.info)
        paths.append(evenly(episode.joints, episode.joints))
    places, lacking = {}, {}
    for name in sorted(set().union(*scenes)):
        if without := [info.id for info, scene in zip(infos, scenes, strict=True) if name not in scene]:
            lacking[name] = without[0]
        elif len({scene[name].shape for scene in scenes}) > 1:
            raise UserError(f"{name} is a point in some demonstrations and a surface in others. Give it two names.")
        else:
            places[name] = np.array([scene[name] for scene in scenes])
    arm = project.robot(robot or ("sim" if all(info.simulated for info in infos) else "droid")).arm
    return Takes(infos, Layout.of(places, arm.tool_length), np.array(paths), places, lacking)
