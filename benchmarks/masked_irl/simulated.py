"""The published simulation: noisily rational demonstrators choose among five paths of the FR3."""

from functools import partial
from typing import Any

import numpy as np

from benchmarks.masked_irl.learners import Learner, train
from benchmarks.masked_irl.truth import LAYOUT, SPARSE, Exam, instruction, pairs_within, scaled_features, true_mask
from fpl_reward.demonstration.config import Method
from fpl_reward.demonstration.learning import Examples
from fpl_reward.demonstration.paths import BEND_SHAPE, bent, direct

LAYOUTS, JOURNEYS, PATHS = 20, 10, 5
EXAM_LAYOUTS, EXAM_JOURNEYS = 40, 2
PREFERENCES = 40
RATIONALITY = 20.0
COUNTS = (1, 3, 6, 10, 30)
"""Demonstrations per preference."""
USUAL, FLIPPED_SHARE = 10, 0.1
METHODS: tuple[Method, ...] = ("lc-rl", "explicit", "masked")
MIDDLE, SWING = np.array([0, -0.1, 0, -2, 0, 1.9, 0]), np.array([1, 0.4, 0.3, 0.4, 0.5, 0.4, 0.8])


def scenes(layouts: int, journeys: int, rng: np.random.Generator) -> np.ndarray:
    """States (scenes, paths, waypoints, entries). A scene is a layout of the objects, a start and a goal."""
    places = {
        "human": rng.uniform([0, -0.8, 0], [1.1, 0.8, 0.4], (layouts, 3)),
        "laptop": rng.uniform([0.25, -0.5, 0], [0.8, 0.5, 0.1], (layouts, 3)),
        "table": rng.uniform(-0.1, 0, (layouts, 1)),
    }
    starts, goals = MIDDLE + SWING * rng.uniform(-1, 1, (2, layouts * journeys, len(MIDDLE)))
    paths = bent(direct(starts, goals)[:, None], rng.normal(size=(len(starts), PATHS, *BEND_SHAPE)))
    return LAYOUT.states(paths, {name: place.repeat(journeys, axis=0)[:, None, None] for name, place in places.items()})


class Study:
    def __init__(self, seed: int) -> None:
        self.seed, rng = seed, np.random.default_rng(seed)
        self.thetas, self.unseen = np.split(rng.permutation(SPARSE), [PREFERENCES])
        self.texts, self.masks = [*map(instruction, self.thetas)], np.array([*map(true_mask, self.thetas)])
        states = scenes(LAYOUTS, JOURNEYS, rng)
        shown = np.array([rng.permutation(len(states))[: max(COUNTS)] for _ in self.thetas])
        costs = np.einsum("pdkf,pf->pdk", scaled_features(states, states)[shown], self.thetas)
        chosen = (rng.gumbel(size=costs.shape) - RATIONALITY * costs).argmax(axis=-1)
        self._choices = states[shown[..., None], (chosen[..., None] + np.arange(PATHS)) % PATHS]
        new = np.vstack(list(scenes(EXAM_LAYOUTS, EXAM_JOURNEYS, rng)))
        numbers = np.arange(len(new)) // PATHS
        self.exam = Exam(new, scaled_features(new, states), numbers, pairs_within(numbers))

    def train(self, method: Method, count: int, masks: np.ndarray) -> Learner:
        """On the first `count` demonstrations of each preference. Its rivals are the paths that were not chosen."""
        examples = Examples(np.vstack(list(self._choices[:, :count])), np.arange(PREFERENCES).repeat(count))
        return train(method, self.texts, masks, examples, self.seed)

    def win_rate(self, learner: Learner) -> float:
        return self.exam.win_rate(learner.costs(self.texts, self.exam.states), self.thetas)


def needed(win_rates: dict[int, float], wanted: float) -> float:
    """Where the curve first reaches `wanted`, linear in the logarithm of the count. Infinite if it never does."""
    counts, rates = np.log(list(win_rates)), list(win_rates.values())
    first = next((place for place, rate in enumerate(rates) if rate >= wanted), None)
    if first is None:
        return np.inf
    span = slice(max(first - 1, 0), first + 1)
    return float(np.exp(np.interp(wanted, rates[span], counts[span])))


def data_saving(figures: dict[str, Any]) -> float:
    """From each method's figures, for one seed or averaged over several."""
    masked, baseline = (figures[method]["win_rate_at"] for method in ("masked", "lc-rl"))
    return max(COUNTS) / needed({count: masked[str(count)] for count in COUNTS}, baseline[str(max(COUNTS))])


def measure(seed: int) -> dict[str, Any]:
    study = Study(seed)
    figures: dict[str, Any] = {}
    exam, flips = study.exam, np.random.default_rng([seed, 1]).random(study.masks.shape) < FLIPPED_SHARE
    anywhere = pairs_within(np.zeros(len(exam.states)))[::20]
    for method in METHODS:
        learners = {count: study.train(method, count, study.masks) for count in COUNTS}
        usual = learners[USUAL]
        figures[method] = {
            "win_rate_at": {str(count): study.win_rate(each) for count, each in learners.items()},
            "unseen_win_rate": exam.win_rate(usual.costs([*map(instruction, study.unseen)], exam.states), study.unseen),
            "win_rate_across_scenes": exam.win_rate(usual.costs(study.texts, exam.states), study.thetas, anywhere),
            "variance": exam.variance(partial(usual.costs, study.texts), study.thetas, np.random.default_rng(seed)),
        }
        if method != "lc-rl":
            figures[method]["flipped_win_rate"] = study.win_rate(study.train(method, USUAL, study.masks ^ flips))
    masked, baseline = figures["masked"], figures["lc-rl"]
    return {
        "data_saving": data_saving(figures),
        "variance_ratio": masked["variance"] / baseline["variance"],
        "flipped_lead": masked["flipped_win_rate"] - figures["explicit"]["flipped_win_rate"],
        "simulated": figures,
    }
