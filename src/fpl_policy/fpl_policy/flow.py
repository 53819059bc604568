"""What every flow-matching policy here shares: seeded noise, guidance and real-time chunking."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import torch

from fpl_core.actions import Observation, Plan
from fpl_core.profiles import RewardProfile
from fpl_policy.card import PolicyCard
from fpl_policy.continuity import ties
from fpl_policy.pictures import picture


class Pull(NamedTuple):
    """What bends a flow. These are tensors so that a recorded CUDA graph serves any value."""

    guidance: torch.Tensor
    planned: torch.Tensor
    weights: torch.Tensor
    """See `continuity.ties`."""


def integrate(
    velocity: Callable[[torch.Tensor, int], torch.Tensor], noise: torch.Tensor, steps: int, pull: Pull
) -> torch.Tensor:
    """Euler steps from `noise` (1, horizon, width) at t = 1 to a chunk at t = 0.

    `velocity(x, step)` has one row, or two for guidance: under the targets, and with every axis open.
    """
    x = noise
    for step in range(steps):
        time, rows = 1 - step / steps, velocity(x, step)
        v = rows if len(rows) == 1 else rows[1:] + pull.guidance * (rows[:1] - rows[1:])
        # The chunk that x is heading for is drawn towards the plan, never by more than the whole gap in one step.
        gain = min(steps, (time**2 + (1 - time) ** 2) / (time * (1 - time))) if step else steps
        x = x - (v - gain * pull.weights * (pull.planned - (x - time * v))) / steps
    return x


class FlowPolicy(ABC):
    def __init__(self, card: PolicyCard, noise_width: int) -> None:
        self.spec, self._config, self._noise_width = card.spec, card.model, noise_width
        self._seed = int(np.random.default_rng().integers(2**31))

    def reset(self, seed: int) -> None:
        """Chunk n's noise comes from `seed` + n, so a server can give each client the chunks it would get locally."""
        self._seed = seed

    def act(self, observation: Observation, profile: RewardProfile, guidance: float | None = None) -> np.ndarray:
        weight = self._config.guidance if guidance is None else guidance
        profiles = [profile, {}] if profile and weight != 1 else [profile]
        self._seed += 1
        return self._sample(observation, profiles, self._noise(self._seed - 1), self._pull(weight, observation.plan))

    def _noise(self, seed: int) -> np.ndarray:
        return np.random.default_rng(seed).standard_normal((1, self._config.horizon, self._noise_width), np.float32)

    def _pull(self, guidance: float, plan: Plan | None) -> Pull:
        return Pull(torch.tensor(float(guidance)), *map(torch.from_numpy, ties(plan, self._config.horizon)))

    def _pictures(self, observation: Observation) -> np.ndarray:
        return np.stack([picture(observation, camera, self._config.image_size) for camera in self.spec.cameras])

    @abstractmethod
    def _sample(
        self, observation: Observation, profiles: Sequence[RewardProfile], noise: np.ndarray, pull: Pull
    ) -> np.ndarray:
        """Actions (horizon, 8). They and `pull.planned` are in the robot's units."""
