"""The annotation app: its speed, what a kill loses, the labels that it saves, and the harm of a bad annotator."""

from typing import Any

from benchmarks.annotation import load
from benchmarks.common import options, report, scratch_project

PARTS = ("latency", "kills", "saving", "annotators")
EPISODES = 400
SEEDS = 5
TARGETS = {
    "next_pair_p95_ms": "at most 150",
    "lost_judgements": "0",
    "label_saving": "at least 2.0",
    "bad_annotator_drop": "at most 0.02",
}


def main() -> None:
    parser = options(__doc__)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    arguments = parser.parse_args()
    seed, parts = arguments.seed, arguments.only
    figures: dict[str, Any] = {}
    if "latency" in parts:
        figures |= load.latency(10_000, 100_000, seed) | {"a_tenth_the_size": load.latency(1_000, 10_000, seed)}
    if "kills" in parts:
        figures |= load.kills(seed)
    if {"saving", "annotators"} & {*parts}:
        from benchmarks.annotation import learning
        from fpl_sim.collect import collect

        with scratch_project() as project:
            collect(project, EPISODES, seed)
            lab = learning.Lab(project)
        for part, measure in (("saving", learning.label_saving), ("annotators", learning.bad_annotator)):
            if part in parts:
                figures |= measure(lab, range(seed, seed + SEEDS))
    report(figures, TARGETS)


if __name__ == "__main__":
    main()
