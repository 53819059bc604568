"""The results as one picture: success on each goal, and throughput on the pegs."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from benchmarks.paper.baselines import BASELINES
from benchmarks.paper.figures import table
from benchmarks.paper.runs import Results

METHODS = (*BASELINES, "ours_offline", "ours")
PANELS = (
    ("rearrangement", "success", "interval", "Rearrangement: success"),
    ("square", "success", "interval", "Right peg: success"),
    ("square", "throughput", "throughput_range", "Right peg: throughput"),
    ("inverted", "success", "interval", "Left peg: success"),
    ("inverted", "throughput", "throughput_range", "Left peg: throughput"),
)


def plot(results: Results, path: Path) -> None:
    goals, figure = table(results), Figure((12, 3), layout="constrained")
    for panel, (goal, name, spread, title) in zip(figure.subplots(1, len(PANELS), sharey=True), PANELS, strict=True):
        for place, method in enumerate(METHODS):
            if found := goals.get(goal, {}).get(method):
                reach = np.abs(np.array(found[spread]) - found[name])[:, None]
                panel.barh(place, found[name], xerr=reach, color="#2659f2" if "ours" in method else "#9aa0a6")
        panel.set_yticks(range(len(METHODS)), [method.replace("_", " ") for method in METHODS])
        panel.set_title(title, size=10)
        panel.set_ylim(len(METHODS) - 0.4, -0.6)
        panel.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, dpi=100)
