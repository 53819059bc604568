"""Whether scores that are only words in a prompt steer π0.5: a tiny one, from scratch, in the simulator."""

import contextlib
import sys
from functools import partial
from pathlib import Path
from typing import Any

from benchmarks.common import options, report, scratch_project
from benchmarks.pi05_models import save_tiny_base
from fpl_bringup.cli.main import app
from fpl_core.profiles import resolve_profile
from fpl_core.project import Project
from fpl_policy.loading import load_policy, policy_card
from fpl_sim.evaluate import evaluate
from fpl_sim.scene import BOWLS
from fpl_sim.task import TASK, bowl_axis

EPISODES, PAIRS, STEPS = 400, 600, 6000
NAME = "tiny-pi05"
HIGH = "p90"


def fpl(project: Project, seed: int, *command: object) -> None:
    with contextlib.redirect_stdout(sys.stderr):
        app([*map(str, command), "--project", str(project.root), "--seed", str(seed)], standalone_mode=False)


def train_tiny(project: Project, seed: int, steps: int, *more: object) -> None:
    """Pictures of 32 pixels leave nothing to crop, and colour is all that names a bowl. So nothing is augmented."""
    base = save_tiny_base(project.cache / "tiny-base", seed)
    sizes = ("--steps", steps, "--batch-size", 48, "--learning-rate", 3e-3, "--no-augment", "--no-checkpointing")
    fpl(project, seed, "policy", "train", "--model", "pi05", "--base", base, "--name", NAME, *sizes, *more)


def steering(project: Project, seed: int, rollouts: int, guidance: float | None, delay: int) -> dict[str, float]:
    """For each bowl, the share of rollouts that end with the cube in it when only its axis is set high."""
    axes = policy_card(project, NAME).axes
    profiles = {bowl: resolve_profile(NAME, axes, {bowl_axis(bowl): HIGH}) for bowl in BOWLS}
    load = partial(load_policy, project, NAME)
    verdicts = evaluate(project.robot("sim"), load, profiles, rollouts, seed, guidance, delay)
    return {bowl: sum(verdict.bowl == bowl for verdict in verdicts[bowl]) / rollouts for bowl in BOWLS}


def main() -> None:
    parser = options(__doc__)
    parser.add_argument("--steps", type=int, default=STEPS)
    parser.add_argument("--rollouts", type=int, default=30, help="for each bowl")
    parser.add_argument("--project", type=Path, help="keep the work in this project, and reuse the models that it has")
    given = parser.parse_args()
    with contextlib.nullcontext(Project.open(given.project)) if given.project else scratch_project(TASK) as project:
        if not project.models.names("reward"):
            fpl(project, given.seed, "sim", "collect", "--episodes", EPISODES)
            fpl(project, given.seed, "sim", "judge", "--pairs", PAIRS)
            fpl(project, given.seed, "reward", "train", "--backbone", "compact")
        if NAME not in project.models.names("policy"):
            train_tiny(project, given.seed, given.steps)

        def mean(guidance: float | None, delay: int) -> float:
            return sum(steering(project, given.seed, given.rollouts, guidance, delay).values()) / len(BOWLS)

        bowls = steering(project, given.seed, given.rollouts, None, 0)
        figures: dict[str, Any] = {
            "steering": sum(bowls.values()) / len(BOWLS),
            "bowls": bowls,
            "with_guidance_2": mean(2.0, 0),
            "with_3_ticks_of_delay": mean(None, 3),
            "with_no_target": mean(0.0, 0),
            "check": {axis: found.ratio for axis, found in policy_card(project, NAME).steering.items()},
        }
    report(figures, {"steering": ">= 0.80", "with_no_target": "at most a third, by chance"})


if __name__ == "__main__":
    main()
