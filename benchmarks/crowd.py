"""The reward model on real people's labels: the door_crowd set, with episodes held out in five folds.

The labels are by the crowd annotators of Uni-RLHF (Yuan et al., 2024; MIT), on the door-opening
demonstrations of Rajeswaran et al. (2018; Apache-2.0).
"""

import csv
import math
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch

from benchmarks.common import PUBLIC_PREFERENCES, options, report, scratch_project
from fpl_core.episode import Episode, EpisodeInfo
from fpl_core.judgement import Judgement, Winner
from fpl_core.progress import track
from fpl_core.project import Project
from fpl_reward.card import COMPACT
from fpl_reward.scoring import Scoring
from fpl_reward.train import RewardRecipe, train_reward

DATA = PUBLIC_PREFERENCES / "door_crowd"
AXIS = "progress in opening the door"
FOLDS = 5
SEGMENT = 50
STEP_S = 0.01
WINNERS: dict[str, Winner] = {"A": "a", "B": "b", "tie": "tie"}


@dataclass(frozen=True)
class Crowd:
    observations: list[np.ndarray]
    actions: list[np.ndarray]
    episodes: np.ndarray
    starts: np.ndarray
    """(pairs, 2): each side's episode and its first step."""
    labels: np.ndarray

    @classmethod
    def read(cls, folder: Path) -> "Crowd":
        arrays = np.load(folder / "episodes.npz")
        with (folder / "pairs.csv").open() as file:
            rows = [row for row in csv.DictReader(file) if row["usable"] == "1"]
        return cls(
            np.split(arrays["observations"], arrays["episode_start"][1:]),
            np.split(arrays["actions"], arrays["episode_start"][1:]),
            np.array([[int(row["episode_a"]), int(row["episode_b"])] for row in rows]),
            np.array([[int(row["start_a"]), int(row["start_b"])] for row in rows]),
            np.array([row["label"] for row in rows]),
        )

    def split(self, fold: int) -> tuple[np.ndarray, np.ndarray]:
        """Pairs with neither episode in the fold, and decided pairs with both."""
        inside = self.episodes % FOLDS == fold
        return np.flatnonzero(~inside.any(axis=1)), np.flatnonzero(inside.all(axis=1) & (self.labels != "tie"))

    def segments(self, pairs: np.ndarray) -> list[np.ndarray]:
        """The observations of side A, then of side B, for each pair."""
        sides = zip(self.episodes[pairs].ravel(), self.starts[pairs].ravel(), strict=True)
        return [self.observations[episode][start : start + SEGMENT] for episode, start in sides]

    def judgements(self, pairs: np.ndarray) -> list[Judgement]:
        spans = np.stack([self.starts, self.starts + SEGMENT - 1], axis=-1) * STEP_S
        return [
            Judgement(
                episode_a=f"door-{self.episodes[pair, 0]}",
                episode_b=f"door-{self.episodes[pair, 1]}",
                span_a=tuple(spans[pair, 0]),
                span_b=tuple(spans[pair, 1]),
                axis=AXIS,
                winner=WINNERS[self.labels[pair]],
                annotator="Uni-RLHF crowd",
            )
            for pair in pairs
            if self.episodes[pair, 0] != self.episodes[pair, 1] or self.starts[pair, 0] != self.starts[pair, 1]
        ]

    def add_episodes(self, project: Project) -> None:
        for index, state in enumerate(self.observations):
            name, entries = f"door-{index}", tuple(f"observation_{column}" for column in range(state.shape[1]))
            info = EpisodeInfo(id=name, recording=name, task="open the door", source="arrays", state_names=entries)
            project.episodes.add(Episode(info, np.arange(len(state)) * STEP_S, state=state.astype(np.float64)))

    def linear_baseline(self, training: np.ndarray, test: np.ndarray) -> int:
        """Right answers of logistic regression (C = 1) on the difference of mean standardised observations."""
        spread = np.concatenate(self.observations).std(axis=0) + 1e-8
        means = np.array([segment.mean(axis=0) for segment in self.segments(np.arange(len(self.labels)))])
        leads = torch.tensor((means[::2] - means[1::2]) / spread * np.where(self.labels == "A", 1, -1)[:, None])
        decided = leads[training[self.labels[training] != "tie"]]
        weights = torch.zeros(leads.shape[1], dtype=leads.dtype)
        for _ in range(30):  # Newton's method.
            wrong = torch.sigmoid(-decided @ weights)
            curvature = decided.T @ (decided * (wrong * (1 - wrong))[:, None]) + torch.eye(len(weights))
            weights += torch.linalg.solve(curvature, decided.T @ wrong - weights)
        return int((leads[test] @ weights > 0).sum())

    def later_wins(self, test: np.ndarray) -> int:
        return int(((self.starts[test, 0] > self.starts[test, 1]) == (self.labels[test] == "A")).sum())


def measure(crowd: Crowd, seed: int) -> dict[str, float]:
    right, tested = np.zeros(3), 0
    for fold in track(range(FOLDS), "Folds"):
        training, test = crowd.split(fold)
        with scratch_project() as project:
            crowd.add_episodes(project)
            project.judgements.add(crowd.judgements(training))
            train_reward(project, RewardRecipe(COMPACT, period_s=5 * STEP_S, hold_out=False, seed=seed))
            (ours,) = Scoring(project).accuracy(crowd.judgements(test)).values()
        right += ours.accuracy * ours.pairs, crowd.linear_baseline(training, test), crowd.later_wins(test)
        tested += len(test)
    accuracy, linear, later = (right / tested).tolist()
    error = math.sqrt(accuracy * (1 - accuracy) / tested)
    return {"accuracy": accuracy, "standard_error": error, "linear": linear, "later_wins": later, "pairs": tested}


def main() -> None:
    parser = options(__doc__)
    parser.add_argument("--data", type=Path, default=DATA, help="The folder with episodes.npz and pairs.csv.")
    arguments = parser.parse_args()
    if not (arguments.data / "pairs.csv").exists():
        parser.error(f"{arguments.data} has no pairs.csv. Name the data set's folder with --data.")
    report(measure(Crowd.read(arguments.data), arguments.seed), {"accuracy": "at least 0.92"})


if __name__ == "__main__":
    main()
