"""A policy conditioned on learned progress against plain imitation, on the same half-failed episodes."""

import itertools
import shutil
from dataclasses import replace
from pathlib import Path
from statistics import fmean

import numpy as np

from benchmarks.common import scratch_project
from benchmarks.progress.episodes import half_failed
from fpl_bringup.training.conditioning_scores import conditioning_scores
from fpl_core.actions import Observation
from fpl_core.grades import COMPLETION
from fpl_core.profiles import resolve_profile
from fpl_policy.loading import load_policy
from fpl_policy.train import COMPACT_SCHEDULE, train_policy
from fpl_sim.evaluate import roll_out
from fpl_sim.mistakes import task_for
from fpl_sim.scene import BOWLS
from fpl_sim.world import World

EPISODES, STEPS, ROLLOUTS = 180, 7000, 60
TARGET = "p75"
"""The middle of the better half."""


class _Instructed(World):
    task = ""

    def observe(self, task: str) -> Observation:
        return replace(super().observe(task), task=self.task)


def policy_figures(progress_model: Path, seed: int, habits: bool) -> dict[str, float]:
    """Both policies meet the same layouts and instructions."""
    rates = {}
    with scratch_project() as project:
        world = _Instructed(project.robot("sim"))
        for episode in half_failed(world, seed, EPISODES, habits):
            project.episodes.add(episode)
        shutil.copytree(progress_model, project.models.folder / progress_model.name)
        infos, schedule = project.episodes.infos(), COMPACT_SCHEDULE.changed(steps=STEPS, seed=seed)
        for name, scores in {"bc": None, "conditioned": conditioning_scores(project, infos)}.items():
            train_policy(project, name, infos, scores, schedule)
            policy, outcomes = load_policy(project, name), []
            profile = resolve_profile(name, policy.spec.axes, {COMPLETION.slug: TARGET} if scores else {})
            for index, bowl in zip(range(ROLLOUTS), itertools.cycle(BOWLS), strict=False):
                world.task = task_for(bowl)
                policy.reset(index)
                outcomes.append(roll_out(world, policy, profile, np.random.default_rng([seed, index, 1])).bowl == bowl)
            rates[name] = fmean(outcomes)
    return rates
