"""Every way to a policy for the point mass, on the same exploration data."""

import numpy as np
import torch

from benchmarks.fb import maze
from benchmarks.fb.baseline import RECIPES, train_baseline
from fpl_policy.fb.config import Method, Sizes
from fpl_policy.fb.experience import Transitions
from fpl_policy.fb.learning import FINE_TUNING, PRETRAINING, fine_tune, pretrain
from fpl_policy.fb.networks import ForwardBackward, on_sphere
from fpl_policy.fb.search import search

FEW, MANY = 25, 200
WRONG = 0.2
RANDOM_VECTORS = 10
STRIDE = 2
SIZES, METHOD = Sizes(state=2, action=2), Method()


def measure(seed: int) -> dict[str, np.ndarray]:
    """Each method's return on each goal, above that of uniformly random actions."""
    positions, actions = maze.explore(np.random.default_rng(seed))
    transitions = Transitions.of(list(positions), list(actions), STRIDE)
    network = pretrain(SIZES, transitions, METHOD, PRETRAINING.changed(seed=seed))

    def returns(actor: ForwardBackward, tasks: torch.Tensor) -> np.ndarray:
        return maze.returns(lambda states, goals: actor.act(states, tasks[goals]), seed)

    with torch.no_grad():
        rewards = torch.from_numpy(maze.rewards(transitions.next_states.numpy())).float()
        true = on_sphere(rewards.T @ network.embed(transitions.next_states))
    random = on_sphere(torch.randn(RANDOM_VECTORS, *true.shape))
    found = {
        "random vector": np.mean([returns(network, tasks) for tasks in random], axis=0),
        "true-reward vector": returns(network, true),
    }
    for pairs in (FEW, MANY):
        clean, noisy = (maze.judge(positions, pairs, wrong, seed) for wrong in (0.0, WRONG))
        found[f"search, {pairs}"] = returns(network, search(network, clean))
        for name, preferences in (("fine-tuned", clean), ("fine-tuned on wrong labels", noisy)):
            vectors, schedule = search(network, preferences), FINE_TUNING.changed(seed=seed)
            tuned, vectors = fine_tune(network, vectors, transitions, preferences, METHOD, schedule)
            found[f"{name}, {pairs}"] = returns(tuned, vectors)
        as_long = PRETRAINING.changed(steps=PRETRAINING.steps + FINE_TUNING.steps, seed=seed)
        baseline = train_baseline(network.dynamics, transitions, clean, RECIPES[pairs], SIZES, METHOD, as_long)
        found[f"baseline, {pairs}"] = maze.returns(baseline.act, seed)
    floor = maze.returns(lambda states, _: 2 * torch.rand_like(states) - 1, seed)
    return {name: earned - floor for name, earned in found.items()}
