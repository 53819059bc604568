"""The one policy trainer of every method: the compact policy's network on a task's state."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import torch

from fpl_core.actions import EXECUTED_STEPS
from fpl_learn.encoders import Standardiser
from fpl_learn.precision import has_fast_bf16
from fpl_learn.training import Schedule, fit
from fpl_policy.denoiser import Denoiser
from fpl_policy.flow import Pull
from fpl_sim.paper.attempts import HISTORY, Attempt
from fpl_sim.paper.task import POSE

HORIZON, WIDTH = 16, 192
SCHEDULE = Schedule(steps=5000, batch_size=128, learning_rate=2e-3, weight_decay=0.01, bf16=has_fast_bf16())
Blur = Callable[[np.ndarray, np.random.Generator], np.ndarray]


@dataclass(frozen=True, slots=True)
class Lesson:
    """All in which the methods differ."""

    attempts: Sequence[Attempt]
    conditions: Sequence[np.ndarray] | None = None
    """Per attempt, (axes,) or (steps, axes)."""
    blur: Blur = lambda conditions, _: conditions
    timed: np.ndarray | None = None
    """Per axis, whether it measures time. Default: the conditions just join the state, as published."""
    weights: np.ndarray | None = None
    """How often each attempt is drawn. Default: in proportion to its length."""
    history: int = HISTORY


@dataclass(frozen=True, slots=True)
class Playing:
    """How a policy is run. The defaults are as published."""

    guidance: float = 1.0
    look_every: int = EXECUTED_STEPS


AS_PUBLISHED = Playing()


class StatePolicy(torch.nn.Module):
    def __init__(self, lesson: Lesson, state_width: int, axes: int) -> None:
        super().__init__()
        self._history, self._appended = lesson.history, axes * (lesson.timed is None)
        self.scale = Standardiser(state_width)
        features = lesson.history * (state_width + self._appended)
        self.denoiser = Denoiser(features, axes - self._appended, (HORIZON, len(POSE) + 1), WIDTH)

    def _inputs(self, states: np.ndarray, conditions: np.ndarray) -> tuple[torch.Tensor, torch.Tensor]:
        seen, given = self.scale(torch.from_numpy(states[:, -self._history :])).flatten(1), torch.tensor(conditions)
        return torch.cat([seen, *[given[:, : self._appended]] * self._history], dim=1), given[:, self._appended :]

    def forward(self, batch: tuple[np.ndarray, np.ndarray, np.ndarray]) -> torch.Tensor:
        states, conditions, chunks = batch
        return self.denoiser(*self._inputs(states, conditions), torch.from_numpy(chunks))

    def actor(
        self, target: Sequence[float] | np.ndarray, rng: np.random.Generator, playing: Playing
    ) -> Callable[[np.ndarray], np.ndarray]:
        rows = np.array([target] if playing.guidance == 1 else [target, [np.nan] * len(target)], np.float32)
        pull = Pull(torch.tensor(playing.guidance), torch.zeros(self.denoiser.shape), torch.zeros(HORIZON, 1))

        def act(states: np.ndarray) -> np.ndarray:
            inputs = self._inputs(states[None].repeat(len(rows), axis=0), rows)
            noise = rng.standard_normal((1, *self.denoiser.shape), np.float32)
            return self.denoiser.sample(*inputs, noise, pull)[: playing.look_every] + _origin(states[-1])

        return act


def _origin(states: np.ndarray) -> np.ndarray:
    """Poses are learned as offsets from the tool's."""
    return np.concatenate([states[..., : len(POSE)], np.zeros_like(states[..., :1])], axis=-1)


def train(lesson: Lesson, seed: int) -> StatePolicy:
    attempts = lesson.attempts
    lengths = np.array([len(attempt.states) for attempt in attempts])
    starts, weights = np.cumsum(lengths) - lengths, lengths if lesson.weights is None else lesson.weights
    states, actions = (np.concatenate([getattr(a, name) for a in attempts]) for name in ("states", "actions"))
    given = lesson.conditions or [np.empty(0)] * len(attempts)
    conditions = np.concatenate([np.broadcast_to(c, (n, c.shape[-1])) for c, n in zip(given, lengths, strict=True)])
    chances = np.cumsum(weights) / weights.sum()

    def draw(rng: np.random.Generator, count: int = SCHEDULE.batch_size) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        drawn = np.searchsorted(chances, rng.random(count))[:, None]
        first, length = starts[drawn], lengths[drawn]
        step = rng.integers(length)
        seen = states[first + np.maximum(step + np.arange(1 - HISTORY, 1), 0)]
        chunks = actions[first + np.minimum(step + np.arange(HORIZON), length - 1)] - _origin(seen[:, -1:])
        return seen, lesson.blur(conditions[(first + step)[:, 0]], rng).astype(np.float32), chunks

    torch.manual_seed(seed)
    policy = StatePolicy(lesson, states.shape[1], conditions.shape[1])
    policy.scale.learn(torch.from_numpy(states))
    chunks = draw(np.random.default_rng(seed), 4096)[2]
    policy.denoiser.action_scale.learn(torch.from_numpy(chunks).flatten(0, 1))
    if lesson.timed is not None:
        policy.denoiser.timed.copy_(torch.from_numpy(lesson.timed))
    fit(policy, draw, SCHEDULE.changed(seed=seed), "Learning the policy")
    return policy
