"""The paper's baselines and its own method, each one pass of the same trainer."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from statistics import fmean

import numpy as np
import torch

from benchmarks.paper.protocol import LABELS, PRACTICE, Bench
from benchmarks.paper.rewards import as_episodes, judged, learned_scores, random_pairs
from benchmarks.paper.runs import Round
from benchmarks.paper.trainer import Blur, Lesson, train
from fpl_learn.encoders import Standardiser
from fpl_learn.training import Schedule, fit
from fpl_sim.paper.attempts import Attempt

FILTERED_ROLLOUTS = 200
FAILURE_REWARD = -100
VALUE_SCHEDULE = Schedule(steps=1500, batch_size=128, learning_rate=1e-3)


def _uniform(width: float) -> Blur:
    return lambda conditions, rng: conditions + rng.uniform(-width, width, conditions.shape)


def _scaled(values: np.ndarray) -> np.ndarray:
    return 2 * (values - values.min(axis=0)) / np.ptp(values, axis=0) - 1


def _scores(bench: Bench, attempts: Sequence[Attempt], pairs: int) -> np.ndarray:
    episodes = as_episodes(bench.protocol.task, attempts)
    judgements = judged(random_pairs(episodes, episodes, pairs, bench.rng(LABELS)))
    return _scaled(learned_scores(episodes, judgements, bench.seed)[0])


def bc(bench: Bench) -> list[Round]:
    return [bench.test(bench.imitator, lambda _: (), 0, 0)]


def filtered_bc(bench: Bench) -> list[Round]:
    wanted, kept = bench.protocol.wanted, bench.demonstrations
    rollouts = bench.roll_out(bench.imitator, [()] * FILTERED_ROLLOUTS, [PRACTICE])
    if len(bench.protocol.goals) > 1:
        kept = list(filter(wanted.met, kept))
    return [bench.test(train(Lesson([*kept, *filter(wanted.met, rollouts)]), bench.seed), lambda _: (), 0, 0)]


def weighted(bench: Bench) -> list[Round]:
    attempts, pairs = bench.demonstrations, bench.protocol.pairs
    z = _scores(bench, attempts, pairs)
    weights = np.exp(z.mean(axis=1)) * [len(attempt.states) for attempt in attempts]
    return [bench.test(train(Lesson(attempts, weights=weights), bench.seed), lambda _: (), pairs, pairs * z.shape[1])]


class _Value(torch.nn.Module):
    def __init__(self, states: torch.Tensor) -> None:
        super().__init__()
        scale, widths = Standardiser(states.shape[1]), (states.shape[1], 256, 256)
        scale.learn(states)
        hidden = (layer for width in widths for layer in (torch.nn.Linear(width, 256), torch.nn.ReLU()))
        self.of = torch.nn.Sequential(scale, *hidden, torch.nn.Linear(256, 1))

    def forward(self, batch: tuple[torch.Tensor, torch.Tensor]) -> torch.Tensor:
        return torch.nn.functional.mse_loss(self.of(batch[0])[:, 0], batch[1])


def advantage(bench: Bench) -> list[Round]:
    """As published, it is told which demonstrations succeeded."""
    attempts, met = bench.demonstrations, bench.protocol.wanted.met
    states = torch.from_numpy(np.concatenate([attempt.states for attempt in attempts]))
    returns = [np.arange(1 - len(each.states), 1) + FAILURE_REWARD * (not met(each)) for each in attempts]
    wanted = torch.from_numpy(np.concatenate(returns) / -FAILURE_REWARD).float()

    def draw(rng: np.random.Generator) -> tuple[torch.Tensor, torch.Tensor]:
        rows = rng.integers(len(states), size=VALUE_SCHEDULE.batch_size)
        return states[rows], wanted[rows]

    torch.manual_seed(bench.seed)
    fit(value := _Value(states), draw, VALUE_SCHEDULE.changed(seed=bench.seed), "Learning the value")
    ends = np.cumsum([len(attempt.states) for attempt in attempts])[:-1]
    with torch.no_grad():
        gains = [np.diff(each, axis=0, append=each[-1:]) for each in np.split(value.of(states).numpy(), ends)]
    lesson = Lesson(attempts, np.split(_scaled(np.concatenate(gains)), ends), _uniform(0.1))
    return [bench.test(train(lesson, bench.seed), lambda _: (1.0,), 0, len(attempts))]


def _one_score(bench: Bench, pairs: int) -> list[Round]:
    attempts = [replace(each, truth={"overall": fmean(each.truth.values())}) for each in bench.demonstrations]
    policy = train(Lesson(attempts, list(_scores(bench, attempts, pairs)), _uniform(0.2)), bench.seed)
    return [bench.test(policy, lambda goal: (goal.overall,), pairs, pairs)]


def as_published(bench: Bench) -> list[Round]:
    attempts, pairs = bench.demonstrations, bench.protocol.pairs
    z = _scores(bench, attempts, pairs)
    policy = train(Lesson(attempts, list(z), _uniform(0.2)), bench.seed)
    return [bench.test(policy, lambda goal: goal.published, pairs, pairs * z.shape[1])]


BASELINES: dict[str, Callable[[Bench], list[Round]]] = {
    "bc": bc,
    "filtered_bc": filtered_bc,
    "weighted": weighted,
    "advantage": advantage,
    "single": lambda bench: _one_score(bench, bench.protocol.pairs),
    "matched": lambda bench: _one_score(bench, bench.protocol.matched_pairs),
    "published": as_published,
}
