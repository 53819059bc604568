"""The demo's last stage: a few steered episodes, through the ROS nodes where there is a ROS."""

import statistics
from collections.abc import Iterator, Mapping, Sequence
from functools import partial

from fpl_bringup.demo.results import LiveEpisode
from fpl_core.interfaces import PolicySpec
from fpl_core.profiles import Target, resolve_profile
from fpl_core.progress import note
from fpl_core.project import Project
from fpl_policy.loading import load_policy
from fpl_reward.scoring import Scoring
from fpl_sim.practice import practise
from fpl_sim.scene import BOWLS
from fpl_sim.task import bowl_axis

HIGH, LOW = "p90", "p10"
LIVE = (("blue", HIGH), ("orange", LOW), ("yellow", HIGH))
"""The bowl and the speed of each live episode."""
LIVE_TRIES = 2
"""The policy now and then misses a grasp. A miss is reported, and its setting is run once more."""
WITHOUT_ROS = (
    "ROS 2 was not found, so the live episodes ran in-process. Left out: the nodes and their parameters, "
    "the safety envelope, the recorder and the score service. `make demo` in a checkout shows those too."
)


def steer_live(project: Project, spec: PolicySpec, seed: int) -> tuple[list[LiveEpisode], str | None]:
    """The episodes, and what had to be left out."""
    median = statistics.median(info.duration_s for info in project.episodes.infos())
    settings = [{bowl_axis(bowl): HIGH, "speed": speed} for bowl, speed in LIVE]
    left_out: str | None
    episodes: Iterator[tuple[int, str, dict[str, float]]]
    try:
        from fpl_bringup.nodes.steered import steered_episodes
    except ImportError as error:
        note(f"    {error}. {WITHOUT_ROS}")
        episodes, left_out = _in_process(project, spec, settings, seed), WITHOUT_ROS
    else:
        episodes, left_out = steered_episodes(project, settings, seed, LIVE_TRIES), None
    live = []
    for setting, name, scores in episodes:
        (bowl, speed), info = LIVE[setting], project.episodes.info(name)
        reached = next((other for other in BOWLS if (info.truth or {}).get(bowl_axis(other))), None)
        followed = reached == bowl and (info.duration_s < median) == (speed == HIGH)
        parameters = {f"target.{axis}": value for axis, value in settings[setting].items()}
        live.append(LiveEpisode(name, parameters, reached, info.duration_s, followed, scores))
        note(f"    asked for {bowl} at speed {speed}: {reached or 'no'} bowl after {info.duration_s:.1f} s")
    return live, left_out


def _in_process(
    project: Project, spec: PolicySpec, settings: Sequence[Mapping[str, Target]], seed: int
) -> Iterator[tuple[int, str, dict[str, float]]]:
    """What `steered_episodes` gives, by the same rule for trying again."""
    load, scoring = partial(load_policy, project, spec.name), Scoring(project)
    wanted = {setting: resolve_profile(spec.name, spec.axes, targets) for setting, targets in enumerate(settings)}
    for attempt in range(LIVE_TRIES):
        names = {setting: f"live-{seed}-{setting}-{attempt}" for setting in wanted}
        practise(project, load, {names[setting]: profile for setting, profile in wanted.items()})
        for setting, name in names.items():
            yield setting, name, {score.axis: score.z for score in scoring.score([name])}
            if project.episodes.info(name).outcome == "success":
                del wanted[setting]
