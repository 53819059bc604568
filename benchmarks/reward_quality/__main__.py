"""The reward model in simulation, from 300 pairs on five axes: accuracy, new wordings, localisation and nuisances.

All figures are on fresh episodes. `--vlm` compares the two layouts on the real SmolVLM2 instead.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from benchmarks.common import options, report, scratch_project
from benchmarks.reward_quality import figures
from benchmarks.reward_quality.layouts import compare_layouts
from benchmarks.reward_quality.scenes import LINGERING, NUISANCES, USUAL, takes
from benchmarks.reward_quality.wordings import wordings_for
from benchmarks.tiny_models import SMOLVLM
from fpl_core.project import Project
from fpl_reward.card import COMPACT
from fpl_reward.evaluation import REAL, evaluate
from fpl_reward.scoring import Scoring
from fpl_reward.train import RewardRecipe, train_reward
from fpl_sim.collect import collect
from fpl_sim.oracle import judge_project
from fpl_sim.task import TASK

EPISODES, PAIRS = 200, 300
"""A fifth of each are held out, as in any project."""
TESTS = [(USUAL, 80), (LINGERING, 40), *((nuisance, 16) for nuisance in NUISANCES)]
TARGETS = {
    "accuracy": "at least 0.93",
    "unseen_wording_accuracy": "at least 0.85",
    "localisation": "at least 0.80",
    "nuisance_shift": "at most 0.2",
    "shared_minus_per_axis": "at least -0.01",
}


@contextmanager
def judged_project(seed: int) -> Iterator[Project]:
    with scratch_project(TASK) as project:
        collect(project, EPISODES, seed)
        judge_project(project, PAIRS, seed)
        yield project


def measure(project: Project, recipe: RewardRecipe) -> dict[str, Any]:
    tests, wordings = takes(project.robot("sim"), recipe.seed, TESTS), wordings_for(recipe.seed)
    train_reward(project, recipe)
    scoring, axes = Scoring(project), list(wordings)
    trace = figures.tracer(scoring.scorer)
    seen = figures.accuracy(trace, tests[USUAL], {axis: [axis] for axis in axes})
    unseen = figures.accuracy(trace, tests[USUAL], wordings)
    located = figures.localisation(trace, tests[LINGERING], axes)
    shifts = {nuisance: figures.shift(trace, tests[USUAL], tests[nuisance], axes) for nuisance in NUISANCES}
    probes = [axis.probes for axis in evaluate(project, scoring, 12).axes.values()]
    return {
        "accuracy": np.mean(list(seen.values())),
        "unseen_wording_accuracy": np.mean(list(unseen.values())),
        "localisation": located["all"],
        "localisation_chance": located["chance"],
        "localisation_last_step": located["last_step"],
        "nuisance_shift": max(each.mean() for each in shifts.values()),
        "nuisance_shift_worst_axis": np.max(list(shifts.values())),
        "accuracy_by_axis": seen,
        "unseen_wording_by_axis": unseen,
        "localisation_by_event": {kind: located[kind] for kind in ("bowl", "care")},
        "shift_by_nuisance": {nuisance: each.mean() for nuisance, each in shifts.items()},
        "confidently_high": {
            name: (np.mean if name == REAL else np.max)([each[name].confidently_high for each in probes])
            for name in probes[0]
        },
    }


def _mean(runs: Sequence[Any]) -> Any:
    if isinstance(runs[0], dict):
        return {name: _mean([run[name] for run in runs]) for name in runs[0]}
    return float(np.mean(runs))


def main() -> None:
    parser = options(__doc__)
    parser.add_argument("--seeds", type=int, help="How many, from --seed up. Default: 3, or 1 with --vlm.")
    parser.add_argument("--inputs", choices=["both", "pixels", "state"], default="both", help="What compact reads.")
    parser.add_argument("--vlm", nargs="?", const=SMOLVLM, metavar="MODEL")
    parser.add_argument("--steps", type=int, help="Training steps.")
    arguments = parser.parse_args()
    runs = {}
    for seed in range(arguments.seed, arguments.seed + (arguments.seeds or (1 if arguments.vlm else 3))):
        with judged_project(seed) as project:
            if arguments.vlm:
                runs[seed] = compare_layouts(project, arguments.vlm, arguments.steps, seed)
            else:
                recipe = RewardRecipe(COMPACT, inputs=arguments.inputs, steps=arguments.steps, seed=seed)
                runs[seed] = measure(project, recipe)
    by_seed = {str(seed): {name: run[name] for name in TARGETS if name in run} for seed, run in runs.items()}
    report(_mean(list(runs.values())) | {"seed": by_seed}, TARGETS)


if __name__ == "__main__":
    main()
