"""Masked IRL, LC-RL and explicit masking, on real demonstrations and in the published simulation.

Each figure is the mean over three seeds, with half the width of its 95% interval.
"""

import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.common import SEEDS, half_width, options, report
from benchmarks.masked_irl import real, simulated
from benchmarks.masked_irl.truth import LAYOUT, SPARSE, instruction, true_mask
from fpl_core.progress import note
from fpl_learn.language import language_model
from fpl_reward.demonstration.masks import keyword_mask, model_mask

SMALL_MODEL = "google/flan-t5-base"
TARGETS = {
    "real_win_rate": "at least 0.80",
    "real_regret_ratio": "at most 0.5",
    "data_saving": "at least 4.7",
    "variance_ratio": "at most 0.2",
    "flipped_lead": "above 0",
    "clarified_lead": "above 0",
}


def _over_seeds(runs: Sequence[Any], summary: Any) -> Any:
    if isinstance(runs[0], dict):
        return {name: _over_seeds([run[name] for run in runs], summary) for name in runs[0]}
    return float(summary(runs))


def _remarks(half_widths: dict[str, Any], prefix: str = "") -> dict[str, str]:
    """For the table's last column: each figure's interval, then any target."""
    remarks: dict[str, str] = {}
    for name, value in half_widths.items():
        if isinstance(value, dict):
            remarks |= _remarks(value, f"{prefix}{name}.")
        else:
            remarks[prefix + name] = f"(± {value:.2g}) {TARGETS.get(prefix + name, '')}"
    return remarks


def _mask_quality(masks: Sequence[Sequence[str]]) -> dict[str, float]:
    given, true = np.array([np.isin(LAYOUT.names, mask) for mask in masks]), np.array([*map(true_mask, SPARSE)])
    return {"precision": float(true[given].mean()), "recall": float(given[true].mean())}


def main() -> None:
    parser = options(__doc__)
    parser.add_argument("--language-model", default=SMALL_MODEL, help="The model whose masks are measured.")
    parser.add_argument("--data", type=Path, default=real.DATA, help="The folder of the real demonstrations.")
    arguments = parser.parse_args()
    if not (data := real.Recordings(arguments.data) if arguments.data.exists() else None):
        note(f"The real demonstrations are not in {arguments.data}, so only the simulation is measured.")
    with tempfile.TemporaryDirectory(prefix="fpl-benchmark-") as cache:
        model, texts = language_model(arguments.language_model, Path(cache)), [*map(instruction, SPARSE)]
        masks = {
            "local_model": _mask_quality([model_mask(text, LAYOUT, model) for text in texts]),
            "keywords": _mask_quality([keyword_mask(text, LAYOUT) for text in texts]),
        }
        asked = data.seen["instruction"].tolist() if data else []
        local = np.array([np.isin(LAYOUT.names, model_mask(text, LAYOUT, model)) for text in asked])
    runs = {}
    for seed in range(arguments.seed, arguments.seed + SEEDS):
        note(f"Seed {seed}")
        runs[str(seed)] = (real.measure(data, local, seed) if data else {}) | simulated.measure(seed)
    means, half_widths = (_over_seeds(list(runs.values()), summary) for summary in (np.mean, half_width))
    # Where a flat curve is crossed is noisy, and the mean of such ratios flatters. So the mean curves decide.
    means["data_saving"] = simulated.data_saving(means["simulated"])
    by_seed = {seed: {name: run[name] for name in TARGETS if name in run} for seed, run in runs.items()}
    headline = {name: half_widths[name] for name in TARGETS if name in half_widths}
    report(
        dict.fromkeys(TARGETS) | means | {"masks": masks, "seed": by_seed, "plus_minus": headline},
        _remarks(half_widths),
    )


if __name__ == "__main__":
    main()
