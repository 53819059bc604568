"""The usual route: a Bradley-Terry reward network per axis, then offline TD3 on what it predicts.

It has all that helps the forward-backward policy and is not the method itself: the same dynamics model, sines of
the state, allowance for slips and actor loss. Where that one averages over places, this averages over several networks.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import nn

from fpl_learn.training import Schedule, fit
from fpl_policy.fb.config import Method, Sizes
from fpl_policy.fb.experience import Answers, Preferences, Transitions
from fpl_policy.fb.learning import Follower
from fpl_policy.fb.losses import actor_loss, blurred
from fpl_policy.fb.networks import Dynamics, Perceptrons, Waves
from fpl_policy.fb.places import surprise
from fpl_policy.fb.search import SLIP

REWARD_WIDTH, ENSEMBLE = 32, 6


class RewardRecipe(NamedTuple):
    steps: int
    learning_rate: float
    frequency: float


RECIPES = {25: RewardRecipe(100, 5e-3, 1.5), 200: RewardRecipe(150, 1e-2, 2.0)}
"""By the number of pairs: the best that were tried on validation seeds. Longer training overfits."""


class Rewards(nn.Module):
    def __init__(self, dynamics: Dynamics, axes: int, frequency: float) -> None:
        super().__init__()
        self.dynamics, self.waves = dynamics, Waves(len(dynamics.scale.mean), frequency, frequency)
        self.networks = Perceptrons((self.waves.width, REWARD_WIDTH, REWARD_WIDTH, 1), copies=axes)

    def of(self, states: torch.Tensor) -> torch.Tensor:
        """(axes, ...) for states (..., state)."""
        return self.networks(self.waves(self.dynamics.scale(states).flatten(0, -2))).view(-1, *states.shape[:-1])

    def forward(self, batch: tuple[torch.Tensor, Answers]) -> torch.Tensor:
        states, answers = batch[0].to(self.waves.phases.device), batch[1].to(self.waves.phases.device)
        sides = self.of(states).mean(dim=-1)[answers.axes, torch.arange(len(states))]
        return surprise(sides[:, 0] - sides[:, 1], answers.targets, SLIP).mean()


class Averaged(nn.Module):
    def __init__(self, members: Sequence[Rewards]) -> None:
        super().__init__()
        self.members, self.dynamics = nn.ModuleList(members), members[0].dynamics
        self._each = [member.of for member in members]

    def of(self, states: torch.Tensor) -> torch.Tensor:
        return torch.stack([reward(states) for reward in self._each]).mean(dim=0)


class Td3(nn.Module):
    """One actor and one pair of critics serve every axis, as in the forward-backward policy."""

    AXIS_GAIN = 3.0

    def __init__(self, rewards: Averaged, states: torch.Tensor, sizes: Sizes, method: Method) -> None:
        super().__init__()
        self.rewards, self.waves, self._method = rewards.requires_grad_(False), Waves(sizes.state), method
        predicted = rewards.of(states)
        # With the best state's reward at 0, the critics have no large constant to learn.
        self._best, self._spread = predicted.amax(dim=1), predicted.std(dim=1)
        given, hidden = self.waves.width + len(predicted), (sizes.width, sizes.width)
        self.actor, self.critics = Perceptrons((given, *hidden, sizes.action)), Perceptrons((given, *hidden, 1), 2)
        self.target = Follower(self.critics, method.target_rate)

    def _situation(self, states: torch.Tensor, axes: torch.Tensor) -> torch.Tensor:
        named = self.AXIS_GAIN * nn.functional.one_hot(axes, len(self._best))
        return torch.cat([self.waves(self.rewards.dynamics.scale(states)), named], dim=1)

    def _reward(self, states: torch.Tensor, axes: torch.Tensor) -> torch.Tensor:
        best, spread = self._best.to(axes.device)[axes], self._spread.to(axes.device)[axes]
        below_best = (self.rewards.of(states).gather(0, axes[None])[0] - best) / spread
        return 2 * below_best.clamp(max=0.5).expm1()  # A sharper peak, which the actor finds more exactly.

    def _values(
        self, critics: nn.Module, states: torch.Tensor, actions: torch.Tensor, axes: torch.Tensor
    ) -> torch.Tensor:
        arrivals = self.rewards.dynamics.predict(states, actions)
        return self._reward(arrivals, axes) + critics(self._situation(arrivals, axes)).squeeze(-1)

    def act(self, states: torch.Tensor, axes: torch.Tensor) -> torch.Tensor:
        return self.actor(self._situation(states, axes)).squeeze(0).tanh()

    def forward(self, batch: tuple[Transitions, torch.Tensor]) -> torch.Tensor:
        seen, axes = batch[0].to(self.waves.phases.device), batch[1].to(self.waves.phases.device)
        self.target.follow()
        actions = self.act(seen.next_states, axes)
        later = self._values(self.target.network, seen.next_states, blurred(actions), axes)
        wanted = self._reward(seen.next_states, axes) + self._method.discount * torch.minimum(*later.detach())
        error = self._values(self.critics, seen.states, seen.actions, axes) - wanted
        return error.square().mean() + actor_loss(later, actions, seen.next_actions, self._method.imitation)


def train_baseline(
    dynamics: Dynamics,
    transitions: Transitions,
    preferences: Preferences,
    recipe: RewardRecipe,
    sizes: Sizes,
    method: Method,
    schedule: Schedule,
) -> Td3:
    def draw(rng: np.random.Generator) -> tuple[Transitions, torch.Tensor]:
        axes = rng.integers(preferences.axis_count, size=schedule.batch_size)
        return transitions.draw(rng, schedule.batch_size), torch.from_numpy(axes)

    torch.manual_seed(schedule.seed)
    members = [Rewards(dynamics, preferences.axis_count, recipe.frequency) for _ in range(ENSEMBLE)]
    briefly = schedule.changed(steps=recipe.steps, learning_rate=recipe.learning_rate, beta2=0.95)
    for number, member in enumerate(members):
        fit(member, preferences.draw, briefly.changed(seed=ENSEMBLE * schedule.seed + number), "Learning a reward")
    agent = Td3(Averaged(members).cpu(), transitions.states, sizes, method)
    fit(agent, draw, schedule, "Training the baseline")
    return agent.cpu()
