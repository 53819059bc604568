"""The product's trainer, given the study's preferences."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import compress

import numpy as np

from benchmarks.masked_irl.truth import LAYOUT
from fpl_reward.demonstration.config import DemonstrationConfig, Method
from fpl_reward.demonstration.learning import Examples, learn_cost, path_costs, schedule_for
from fpl_reward.demonstration.network import CostNetwork


@dataclass(frozen=True, slots=True)
class Learner:
    network: CostNetwork
    config: DemonstrationConfig

    def costs(self, texts: Iterable[str], states: np.ndarray) -> np.ndarray:
        return path_costs(self.network, self.config, states, list(texts))


def train(method: Method, texts: Iterable[str], masks: np.ndarray, examples: Examples, seed: int) -> Learner:
    kept = tuple(tuple(compress(LAYOUT.names, mask)) for mask in masks)
    config = DemonstrationConfig(method=method, layout=LAYOUT, questions=tuple(texts), masks=kept)
    return Learner(learn_cost(config, examples, schedule_for(len(examples.states)).changed(seed=seed)), config)
