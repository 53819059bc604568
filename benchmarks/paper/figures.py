"""From the runs' rollouts to success rates, throughputs and the headline figures."""

from collections.abc import Sequence
from statistics import fmean
from typing import Any

from benchmarks.paper.runs import Results, Round
from fpl_core.statistics import wilson_interval

THROUGHPUT_STEPS = 300
TARGETS = {
    "rearrangement_success": "at least 0.92",
    "square_success": "at least 0.98",
    "inverted_success": "at least 0.98",
    "square_throughput": "at least 1.35",
    "half_labels_success": "at least 0.84",
    "pixel_composition_success": "at least 0.90",
    "pixel_steps_ratio": "at most 1.15",
    "new_wording_steering": "at least 0.85",
}


def _throughput(steps: Sequence[int | None]) -> float:
    """The success rate, times 300, over the mean steps to success."""
    done = [count for count in steps if count]
    return len(done) / len(steps) * THROUGHPUT_STEPS / fmean(done) if done else 0.0


def summary(seeds: Sequence[Round], goal: str) -> dict[str, Any]:
    """One round of one method. The interval is over all seeds' rollouts; the ranges are over the seeds."""
    pooled = [count for each in seeds for count in each.steps[goal]]
    done = [count for count in pooled if count]
    rates = [fmean(map(bool, each.steps[goal])) for each in seeds]
    throughputs = [_throughput(each.steps[goal]) for each in seeds]
    return {
        "success": fmean(rates),
        "interval": [round(end, 3) for end in wilson_interval(len(done) / len(pooled), len(pooled))],
        "by_seed": [round(rate, 3) for rate in rates],
        "steps": fmean(done) if done else None,
        "throughput": fmean(throughputs),
        "throughput_range": [round(min(throughputs), 3), round(max(throughputs), 3)],
        "pairs": seeds[0].pairs,
        "labels": seeds[0].labels,
    }


def table(results: Results) -> dict[str, dict[str, Any]]:
    """By goal, then by method. A method with several rounds has its first one beside its last."""
    goals: dict[str, dict[str, Any]] = {}
    for (_, method), seeds in results.items():
        for name, place in {f"{method}_offline": 0, method: -1}.items() if len(seeds[0]) > 1 else [(method, 0)]:
            for goal in seeds[0][place].steps:
                goals.setdefault(goal, {})[name] = summary([rounds[place] for rounds in seeds], goal)
    return goals


def keys(results: Results) -> dict[str, float | None]:
    goals = table(results)

    def figure(goal: str, name: str = "success", method: str = "ours") -> float | None:
        return goals.get(goal, {}).get(method, {}).get(name)

    composed, shown = figure("pixel_composed", "steps"), figure("pixel_demonstrated", "steps")
    worded = [rounds[-1].shares for rounds in results.get(("pixels", "ours"), [])]
    return {
        "rearrangement_success": figure("rearrangement"),
        "square_success": figure("square"),
        "inverted_success": figure("inverted"),
        "square_throughput": figure("square", "throughput"),
        "half_labels_success": figure("rearrangement", method="ours_half_labels"),
        "pixel_composition_success": figure("pixel_composed"),
        "pixel_steps_ratio": composed and shown and composed / shown,
        "new_wording_steering": None,
    } | {name: fmean(shares[name] for shares in worded) for name in (worded[0] if worded else ())}
