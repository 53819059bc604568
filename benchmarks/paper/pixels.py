"""Composition from pixels and axis text: a real project in which the blue bowl was only ever demonstrated slowly."""

import shutil
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.paper.protocol import ROLLOUTS
from benchmarks.paper.runs import Round
from benchmarks.paper.wordings import steer_by_words
from fpl_bringup.rounds.loop import Wishes, iterate
from fpl_bringup.rounds.records import Result
from fpl_core.actions import RATE_HZ
from fpl_core.profiles import resolve_profile
from fpl_core.project import Project
from fpl_policy.loading import load_policy, policy_spec
from fpl_sim.collect import collect
from fpl_sim.demonstrator import SPEEDS, Style
from fpl_sim.evaluate import evaluate
from fpl_sim.scene import BOWLS
from fpl_sim.task import TASK, bowl_axis

SLOW_BOWL = "blue"
EPISODES, PRACTICE_ROLLOUTS = 400, 80
PAIRS = (300, 60)
"""New in each round."""


def slow_to_one_bowl(rng: np.random.Generator) -> Style:
    """Its durations come from the slowest third of the range, as those to the right peg do."""
    style, (slowest, quickest) = Style.draw(rng), 1 / np.array(SPEEDS)
    slow = 1 / rng.uniform(quickest + 2 / 3 * (slowest - quickest), slowest)
    return replace(style, speed=slow) if style.bowl == SLOW_BOWL else style


def _fast(bowl: str) -> dict[str, str]:
    return {"speed": "p90", bowl_axis(bowl): "p90"}


def _test(project: Project, result: Result, seed: int) -> Round:
    spec, load = policy_spec(project, result.policy), partial(load_policy, project, result.policy)
    steps: dict[str, list[int | None]] = {"pixel_composed": [], "pixel_demonstrated": []}
    for bowl in BOWLS:
        goal, count = ("pixel_composed", ROLLOUTS) if bowl == SLOW_BOWL else ("pixel_demonstrated", ROLLOUTS // 2)
        profiles = {bowl: resolve_profile(spec.name, spec.axes, _fast(bowl))}
        verdicts = evaluate(project.robot("sim"), load, profiles, count, seed)[bowl]
        steps[goal] += [round(each.seconds * RATE_HZ) if each.bowl == bowl else None for each in verdicts]
    return Round(pairs=result.pairs, labels=result.pairs * len(spec.axes), steps=steps)


def rounds(folder: Path, seed: int) -> list[Round]:
    """The rounds are `fpl iterate`'s, with its default training. The last also meets new wordings."""
    project = Project.open(folder) if folder.exists() else Project.create(folder, TASK)
    collect(project, EPISODES, seed, slow_to_one_bowl)
    seeded = ("--seed", str(seed))
    for number, pairs in enumerate(PAIRS, start=1):
        wishes = Wishes(
            _fast(SLOW_BOWL), PRACTICE_ROLLOUTS, pairs, False, 0, ("--backbone", "compact", *seeded), seeded
        )
        results = iterate(project, wishes, number)
    first, last = _test(project, results[0], seed), _test(project, results[-1], seed)
    shares = steer_by_words(project, results[-1].policy, seed)
    shutil.rmtree(project.cache)
    return [first, last.model_copy(update={"shares": shares})]
