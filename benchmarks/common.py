"""What every benchmark shares: its options, a scratch project, and its output."""

import argparse
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fpl_bringup.cli.common import print_json, print_table
from fpl_core.project import Project

PUBLIC_PREFERENCES = Path(__file__).parents[2] / "shared" / "data" / "preferences"
SEEDS = 3
T_95 = 4.303
"""Student's t for that many seeds."""


def options(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--seed", type=int, default=0)
    return parser


@contextmanager
def scratch_project(task: str = "") -> Iterator[Project]:
    with tempfile.TemporaryDirectory(prefix="fpl-benchmark-") as folder:
        yield Project.create(Path(folder), task)


def half_width(values: ArrayLike) -> float:
    """Of the 95% interval of a mean over `SEEDS` seeds."""
    return T_95 * float(np.std(np.asarray(values), ddof=1)) / SEEDS**0.5


def report(figures: Mapping[str, Any], targets: Mapping[str, str]) -> None:
    """A table for people, then one line of JSON."""

    def rows(values: Mapping[str, Any], prefix: str) -> Iterator[tuple[str, str, str]]:
        for name, value in values.items():
            if isinstance(value, Mapping):
                yield from rows(value, f"{prefix}{name}.")
            else:
                shown = "unmeasured" if value is None else f"{value:.4g}" if isinstance(value, float) else str(value)
                yield prefix + name, shown, targets.get(prefix + name, "")

    print_table(["figure", "value", "target"], rows(figures, ""))
    print_json(figures)
