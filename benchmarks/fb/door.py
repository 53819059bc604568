"""The search on real people's labels. `benchmarks.crowd` credits the data and defines the folds."""

import numpy as np

from benchmarks.crowd import FOLDS, Crowd
from fpl_policy.fb.config import Sizes
from fpl_policy.fb.experience import TIE, Preferences, Transitions
from fpl_policy.fb.learning import PRETRAINING, pretrain
from fpl_policy.fb.model import STRIDE
from fpl_policy.fb.pretraining import ARM_METHOD
from fpl_policy.fb.search import cosines, embed_clips, search

BUDGETS = {"25": 25, "100": 100, "all": None}
DRAWS = 4
"""Of each small set of training pairs."""
TARGETS = {"A": 1.0, "B": 0.0, "tie": TIE}


def measure(crowd: Crowd, seed: int) -> dict[str, np.ndarray]:
    """Per number of training pairs, the held-out accuracy of the search, the linear baseline and "later wins".

    Pre-training reads no label, and sees every episode, as it does in a project.
    """
    transitions = Transitions.of(crowd.observations, [actions.clip(-1, 1) for actions in crowd.actions], STRIDE)
    sizes = Sizes(state=transitions.states.shape[1], action=transitions.actions.shape[1])
    network, rng = pretrain(sizes, transitions, ARM_METHOD, PRETRAINING.changed(seed=seed)), np.random.default_rng(seed)

    def right(training: np.ndarray, test: np.ndarray) -> tuple[int, int, int, int]:
        rows = [(2 * row, 2 * row + 1, 0, TARGETS[label], 1.0) for row, label in enumerate(crowd.labels[training])]
        vectors = search(network, Preferences.of(crowd.segments(training), rows))
        a, b = cosines(embed_clips(network, crowd.segments(test)), vectors).view(-1, 2).numpy().T
        ours = int(((a > b) == (crowd.labels[test] == "A")).sum())
        return ours, crowd.linear_baseline(training, test), crowd.later_wins(test), len(test)

    accuracy = {}
    for name, count in BUDGETS.items():
        splits = [crowd.split(fold) for fold in range(FOLDS)] * (DRAWS if count else 1)
        totals = np.sum([right(rng.permutation(training)[:count], test) for training, test in splits], axis=0)
        accuracy[name] = totals[:-1] / totals[-1]
    return accuracy
