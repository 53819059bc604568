"""The FPL paper's simulated results, its baselines, our method, and composition and new wordings from pixels.

Each run is kept in `--folder`, so the same command carries on after a stop. Several may share the folder.
"""

from functools import partial
from pathlib import Path

from benchmarks.common import options, report
from benchmarks.paper import figures, ours, pixels
from benchmarks.paper.baselines import BASELINES
from benchmarks.paper.protocol import PROTOCOLS, Bench
from benchmarks.paper.runs import Runs

HALF_LABELS = 17
PARTS = ("ours", "baselines", "pixels")


def main() -> None:
    parser = options(__doc__)
    parser.add_argument("--quick", action="store_true", help="Our method alone, on one seed and not three.")
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--folder", type=Path, default=Path("build/paper"))
    parser.add_argument("--plot", type=Path, help="Draw the results into this picture.")
    arguments = parser.parse_args()
    runs, seeds = Runs(arguments.folder), range(arguments.seed, arguments.seed + (1 if arguments.quick else 3))
    for seed in seeds:
        for task, protocol in PROTOCOLS.items():
            methods = dict(BASELINES) if "baselines" in arguments.only and not arguments.quick else {}
            if "ours" in arguments.only:
                methods["ours"] = partial(ours.rounds, budget=protocol.pairs)
                if task == "rearrangement":
                    methods["ours_half_labels"] = partial(ours.rounds, budget=HALF_LABELS)
            bench = Bench(protocol, seed)
            for name, method in methods.items():
                runs.ensure(task, name, seed, partial(method, bench))
        if "pixels" in arguments.only:
            runs.ensure("pixels", "ours", seed, partial(pixels.rounds, arguments.folder / f"pixels-{seed}", seed))
    found = runs.of(seeds)
    if arguments.plot:
        from benchmarks.paper.plot import plot

        plot(found, arguments.plot)
    report(figures.keys(found) | {"table": figures.table(found)}, figures.TARGETS)


if __name__ == "__main__":
    main()
