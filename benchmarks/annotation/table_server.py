"""The `fpl` command with random numbers for a reward model, so that a huge project needs no pictures.

Scoring runs in the background and is not what is timed. Choosing among scored episodes is.
"""

import sys
from collections.abc import Sequence

import numpy as np

from fpl_core.axes import Axis, AxisScore, Trace
from fpl_core.project import Project
from fpl_core.store.models import WEIGHTS_FILE, Card

AXES = ("speed", "care", "tidiness", "placement", "smoothness")
COMMAND = (sys.executable, "-m", "benchmarks.annotation.table_server")


class RandomScoring:
    def __init__(self, project: Project, model: str) -> None:
        self._project, self._model, self._rng = project, model, np.random.default_rng(0)

    def axes(self, wordings: Sequence[str] = ()) -> list[Axis]:
        return [Axis.from_wording(wording) for wording in wordings or AXES]

    def readable(self) -> list[str]:
        return self._project.episodes.ids()

    def score(self, episodes: Sequence[str], wordings: Sequence[str] = ()) -> list[AxisScore]:
        trace, rng = Trace(np.zeros(1), np.zeros(1)), self._rng
        return [
            AxisScore(e, axis, self._model, rng.normal(), trace, rng.random()) for e in episodes for axis in wordings
        ]


def add_model(project: Project) -> None:
    project.models.add(Card(role="reward", name="random"), lambda folder: (folder / WEIGHTS_FILE).touch())


if __name__ == "__main__":
    from unittest.mock import patch

    from fpl_bringup import annotating
    from fpl_bringup.cli.main import main

    with patch.multiple(annotating, open_scoring=RandomScoring, embed=None):
        main()
