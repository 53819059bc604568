"""FB-PbRL on a point mass, the simulated Franka and real people's labels, over three seeds from --seed."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from benchmarks.common import SEEDS, half_width, options, report, scratch_project
from benchmarks.crowd import DATA, Crowd
from benchmarks.fb import door, franka, point_mass
from benchmarks.fb.point_mass import FEW, MANY
from fpl_bringup.cli.common import print_table
from fpl_core.progress import note
from fpl_sim.reaching import RADIUS, Reaches

TARGETS = {
    "over_baseline": f"at least 1.7, at {FEW} pairs",
    "of_true_reward": f"at least 0.9, at {MANY} pairs",
    "worst_goal": f"at least 0.5, at {MANY} pairs",
    "noisy_retained": f"at least 0.8, at {MANY} pairs",
    "franka_success": "at least 0.8",
}


def _shown(values: np.ndarray, digits: int) -> str:
    """The mean over seeds, with its 95% interval."""
    spread = f" ± {half_width(values):.{digits}f}" if len(values) == SEEDS else ""
    return f"{values.mean():.{digits}f}{spread}"


def _ratios(returns: Mapping[str, np.ndarray], pairs: int) -> dict[str, np.ndarray]:
    """Per seed, from returns (seeds, goals)."""
    tuned = returns[f"fine-tuned, {pairs}"]
    return {
        "over_baseline": tuned.mean(axis=1) / returns[f"baseline, {pairs}"].mean(axis=1),
        "of_true_reward": tuned.mean(axis=1) / returns["true-reward vector"].mean(axis=1),
        "worst_goal": tuned.min(axis=1) / tuned.max(axis=1),
        "noisy_retained": returns[f"fine-tuned on wrong labels, {pairs}"].mean(axis=1) / tuned.mean(axis=1),
    }


def _point_mass(seeds: Sequence[int]) -> dict[str, float]:
    runs = [point_mass.measure(seed) for seed in seeds]
    returns = {name: np.array([run[name] for run in runs]) for name in runs[0]}
    rows = [(name, _shown(each.mean(axis=1), 1), each.mean(axis=0).round()) for name, each in returns.items()]
    print_table(["point mass, pairs", "return above random", "by goal"], rows)
    few, many = _ratios(returns, FEW), _ratios(returns, MANY)
    print_table(["", f"{FEW} pairs", f"{MANY} pairs"], [(k, _shown(few[k], 2), _shown(many[k], 2)) for k in few])
    return {name: float((few if name == "over_baseline" else many)[name].mean()) for name in few}


def _franka(seeds: Sequence[int]) -> float:
    rows, everything = [], []
    for seed in seeds:
        with scratch_project() as project:
            for region, distances in franka.measure(project, seed).items():
                rows.append((f"{region}, seed {seed}", Reaches.of(distances)))
                everything += distances
            if seed == seeds[-1]:
                live = franka.through_the_nodes(project, region, region)
    cells = [(name, found.success, 100 * found.distance) for name, found in [*rows, ("all", Reaches.of(everything))]]
    print_table(["Franka", "success", "distance (cm)"], cells)
    by_seed = (np.array(everything) < RADIUS).reshape(len(seeds), -1).mean(axis=1)
    print(f"Success over seeds: {_shown(by_seed, 2)}.")
    print(f"Through the nodes, it ended {100 * live:.1f} cm from the centre of a region of radius {100 * RADIUS:.0f}.")
    return float(by_seed.mean())


def _crowd(folder: Path, seeds: Sequence[int]) -> dict[str, float] | None:
    if not (folder / "pairs.csv").exists():
        note(f"{folder} has no pairs.csv, so crowd_accuracy is unmeasured. Name the data set's folder with --data.")
        return None
    runs = [door.measure(Crowd.read(folder), seed) for seed in seeds]
    accuracy = {pairs: np.array([run[pairs] for run in runs]).T for pairs in door.BUDGETS}
    rows = [(pairs, *(_shown(method, 3) for method in methods)) for pairs, methods in accuracy.items()]
    print_table(["crowd, pairs", "search", "linear", "later wins"], rows)
    return {pairs: float(methods[0].mean()) for pairs, methods in accuracy.items()}


def main() -> None:
    parser = options(__doc__)
    parser.add_argument("--quick", action="store_true", help="One seed.")
    parser.add_argument("--data", type=Path, default=DATA, help="The folder of the door_crowd set.")
    arguments = parser.parse_args()
    seeds = range(arguments.seed, arguments.seed + (1 if arguments.quick else SEEDS))
    figures = {**_point_mass(seeds), "franka_success": _franka(seeds), "crowd_accuracy": _crowd(arguments.data, seeds)}
    report(figures, TARGETS)


if __name__ == "__main__":
    main()
