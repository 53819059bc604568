"""The demo's stages: collect, judge, learn a reward, score, learn a policy, steer."""

import statistics
import time
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from fpl_bringup.demo.report import write_report
from fpl_bringup.demo.results import OPEN, DemoResult, LiveEpisode
from fpl_bringup.policy_training import score_and_train
from fpl_core.errors import cure_for_import
from fpl_core.interfaces import PolicySpec
from fpl_core.profiles import Target, resolve_profile
from fpl_core.progress import note
from fpl_core.project import Project
from fpl_learn.sentences import embed_sentence
from fpl_policy.loading import load_policy
from fpl_policy.train import COMPACT_SCHEDULE
from fpl_reward.card import COMPACT
from fpl_reward.train import RewardRecipe, train_reward
from fpl_sim.collect import collect
from fpl_sim.evaluate import Summary, evaluate
from fpl_sim.oracle import judge_project
from fpl_sim.scene import BOWLS
from fpl_sim.task import TASK, bowl_axis

HIGH, LOW = "p90", "p10"
PROFILES: dict[str, dict[str, Target]] = {"careful": {"care": HIGH, "speed": "p30"}, "quick": {"speed": HIGH}}
LIVE = (("blue", HIGH), ("orange", LOW), ("yellow", HIGH))
"""The bowl and the speed of each live episode."""
LIVE_TRIES = 2
"""The policy misses about one grasp in forty. A miss is reported, and its setting is run once more."""


@dataclass(frozen=True, slots=True)
class Size:
    episodes: int = 400
    pairs: int = 600
    reward_steps: int | None = None
    policy_steps: int | None = None
    rollouts: int = 45
    """Per row of the steering table."""


def run_demo(folder: Path, seed: int, size: Size) -> DemoResult:
    start = time.monotonic()
    embed_sentence(TASK)  # The one download. If it fails, that is better now than after minutes of work.
    project = Project.create(folder, TASK, PROFILES)
    note(f"1/6 Collecting {size.episodes} scripted demonstrations")
    collect(project, size.episodes, seed)
    note(f"2/6 Judging {size.pairs} pairs on speed, care and each bowl")
    judge_project(project, size.pairs, seed)
    note("3/6 Learning the reward from the judgements")
    reward = train_reward(project, RewardRecipe(COMPACT, "reward", steps=size.reward_steps, seed=seed))
    note("4/6 Scoring every episode, and learning the policy from the scores")
    policy = score_and_train(
        project,
        COMPACT_SCHEDULE.changed(steps=size.policy_steps, seed=seed),
        "policy",
        axes=[axis.slug for axis in reward.axes],
    )
    note("5/6 Trying the policy on fresh layouts")
    rollouts = _try_targets(project, policy.spec, size.rollouts, seed)
    note("6/6 Steering it live through the ROS nodes")
    live = _steer_live(project, seed)
    accuracy = {axis.slug: axis.held_out.accuracy for axis in reward.axes if axis.held_out}
    result = DemoResult(seed, accuracy, rollouts, live, project.root / "report.html", time.monotonic() - start)
    write_report(project, result, next_commands(folder.name))
    return result


def next_commands(folder: str) -> list[str]:
    return [
        "source .venv/bin/activate",
        f"fpl rollout --project {folder} --target orange_bowl=p90 --target speed=p90 --episodes 1",
        f"fpl policy eval --project {folder} --profile careful",
        f'fpl score --project {folder} --axis speed --axis "blue bowl"',
        f"fpl judgements export judgements.csv --project {folder}",
    ]


def _try_targets(project: Project, spec: PolicySpec, rollouts: int, seed: int) -> dict[str, Summary]:
    """The speed and care rows take turns over the bowls."""
    bowls: list[Mapping[str, Target]] = [{bowl_axis(bowl): HIGH} for bowl in BOWLS]
    styles = {"slow": {"speed": LOW}, "fast": {"speed": HIGH}, "careless": {"care": LOW}, "careful": {"care": HIGH}}
    rows: dict[str, list[Mapping[str, Target]]] = {
        OPEN: [{}] * len(bowls),
        **{bowl: [targets] * len(bowls) for bowl, targets in zip(BOWLS, bowls, strict=True)},
        **{name: [{**targets, **style} for targets in bowls] for name, style in styles.items()},
    }
    profiles = {
        f"{name} {index}": resolve_profile(spec.name, spec.axes, targets)
        for name, turns in rows.items()
        for index, targets in enumerate(turns)
    }
    load = partial(load_policy, project, spec.name)
    verdicts = evaluate(project.robot("sim"), load, profiles, rollouts // len(bowls), seed)
    return {name: Summary.of([v for i in range(len(bowls)) for v in verdicts[f"{name} {i}"]]) for name in rows}


def _steer_live(project: Project, seed: int) -> list[LiveEpisode]:
    try:
        from fpl_bringup.nodes.steered import steered_episodes
    except ImportError as error:
        note(f"The live episodes are left out. {cure_for_import(error)}")
        return []
    median = statistics.median(info.duration_s for info in project.episodes.infos())
    settings = [{bowl_axis(bowl): HIGH, "speed": speed} for bowl, speed in LIVE]
    live = []
    for setting, name, scores in steered_episodes(project, settings, seed, LIVE_TRIES):
        (bowl, speed), targets = LIVE[setting], settings[setting]
        info = project.episodes.info(name)
        reached = next((other for other in BOWLS if (info.truth or {}).get(bowl_axis(other))), None)
        followed = reached == bowl and (info.duration_s < median) == (speed == HIGH)
        parameters = {f"target.{axis}": value for axis, value in targets.items()}
        live.append(LiveEpisode(name, parameters, reached, info.duration_s, followed, scores))
        note(f"    asked for {bowl} at speed {speed}: {reached or 'no'} bowl after {info.duration_s:.1f} s")
    return live
