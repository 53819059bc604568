"""The demo's stages: collect, judge, learn a reward, score, learn a policy, steer."""

import time
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from fpl_bringup.demo.live import HIGH, LOW, steer_live
from fpl_bringup.demo.report import write_report
from fpl_bringup.demo.results import OPEN, DemoResult
from fpl_bringup.training.policy_training import score_and_train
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

PROFILES: dict[str, dict[str, Target]] = {"careful": {"care": HIGH, "speed": "p30"}, "quick": {"speed": HIGH}}


@dataclass(frozen=True, slots=True)
class Size:
    episodes: int = 400
    pairs: int = 600
    reward_steps: int | None = None
    policy_steps: int = 7000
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
    note("6/6 Steering it live")
    live, left_out = steer_live(project, policy.spec, seed)
    accuracy = {axis.slug: axis.held_out.accuracy for axis in reward.axes if axis.held_out}
    report = project.root / "report.html"
    result = DemoResult(seed, accuracy, rollouts, live, left_out, report, time.monotonic() - start)
    write_report(project, result)
    return result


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
