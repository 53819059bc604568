"""The published study's state, five features, preferences and figures. Learners never see the features."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np

from fpl_reward.demonstration.state import Layout

LAYOUT = Layout(points=("human", "laptop"), surfaces=("table",), tool_length=0.0)
REACH = 0.8
NOISE_DRAWS = 5
ENTRIES = (
    ("tool.z", "table.z"),
    ("tool.x", "tool.y", "human.x", "human.y"),
    ("tool.x", "tool.y", "laptop.x", "laptop.y"),
    ("tool.x", "tool.y", "human.x", "human.y"),
    ("tool.rzx",),
)
SENTENCES = (
    ("Stay close to the table.", "Stay away from the table."),
    ("Stay away from the human.", "Stay close to the human."),
    ("Stay away from the laptop.", "Stay close to the laptop."),
    ("Stay away from the human face.", "Stay close to the human face."),
    ("Keep the cup upright.", "Keep the cup upside down."),
)
"""For each feature, what a weight of 1 and of -1 asks for."""
SPARSE = np.array([theta for theta in product((-1, 0, 1), repeat=5) if 0 < np.count_nonzero(theta) <= 2])
PUBLISHED_CUP = np.array([1, 1, 1, 1, -1])
"""Turns weights on the corrected features into weights on the published ones, whose cup has the wrong sign."""
Costs = Callable[[np.ndarray], np.ndarray]
"""From states (paths, waypoints, entries), or such states for each preference, to costs (preferences, paths)."""


def instruction(theta: Sequence[int]) -> str:
    return " ".join(pair[int(weight < 0)] for pair, weight in zip(SENTENCES, theta, strict=True) if weight)


def true_mask(theta: Sequence[int]) -> np.ndarray:
    return np.isin(
        LAYOUT.names, [name for names, weight in zip(ENTRIES, theta, strict=True) if weight for name in names]
    )


def features(states: np.ndarray) -> np.ndarray:
    """(..., 5), summed over the waypoints: table, human, laptop, face and cup."""
    entry = dict(zip(LAYOUT.names, np.moveaxis(states, -1, 0), strict=True))

    def nearness(name: str, stretch: float = 1.0) -> np.ndarray:
        x, y = (entry[f"tool.{axis}"] - entry[f"{name}.{axis}"] for axis in "xy")
        return np.maximum(0, REACH - np.hypot(x, y / stretch))

    table, cup = entry["tool.z"] - entry["table.z"], 1 + entry["tool.rzx"]
    return np.stack([table, nearness("human"), nearness("laptop"), nearness("human", 3), cup], axis=-1).sum(axis=-2)


def scaled_features(states: np.ndarray, training: np.ndarray) -> np.ndarray:
    seen = features(training).reshape(-1, len(SENTENCES))
    return (features(states) - seen.min(axis=0)) / np.ptp(seen, axis=0)


@dataclass(frozen=True, slots=True)
class Exam:
    """Paths that no learner saw."""

    states: np.ndarray
    features: np.ndarray
    scenes: np.ndarray
    pairs: np.ndarray
    """(pairs, 2): rows in the same scene."""

    def win_rate(self, costs: np.ndarray, thetas: np.ndarray, pairs: np.ndarray | None = None) -> float:
        """The share of pairs that `costs` order as the true cost does. Pairs that it ties are left out."""
        first, second = (self.pairs if pairs is None else pairs).T
        true = thetas @ self.features.T
        lead = true[:, first] - true[:, second]
        return float((lead * (costs[:, first] - costs[:, second]) > 0)[lead != 0].mean())

    def regret(self, costs: np.ndarray, thetas: np.ndarray) -> float:
        """The true cost of the path that is chosen in a scene, less the lowest there."""
        true = thetas @ self.features.T
        regrets = [
            true[np.arange(len(true)), rows[costs[:, rows].argmin(axis=1)]] - true[:, rows].min(axis=1)
            for rows in (np.flatnonzero(self.scenes == scene) for scene in np.unique(self.scenes))
            if len(rows) > 1
        ]
        return float(np.mean(regrets))

    def variance(self, costs: Costs, thetas: np.ndarray, rng: np.random.Generator) -> float:
        """Of the min-max scaled cost, under unit noise on each irrelevant entry at each waypoint."""
        irrelevant = ~np.array([true_mask(theta) for theta in thetas])[:, None, None]
        draws = [
            costs(self.states + rng.standard_normal(self.states.shape, np.float32) * irrelevant)
            for _ in range(NOISE_DRAWS)
        ]
        return float((np.var(draws, axis=0) / np.ptp(costs(self.states), axis=1, keepdims=True) ** 2).mean())


def pairs_within(scenes: np.ndarray) -> np.ndarray:
    return np.argwhere(np.triu(scenes[:, None] == scenes, 1))
