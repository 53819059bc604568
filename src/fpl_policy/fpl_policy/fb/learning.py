"""Pre-training without rewards, and fine-tuning towards the judged axes."""

import copy
from functools import partial

import numpy as np
import torch
from torch import nn
from torch.nn.functional import normalize

from fpl_learn.training import Schedule, fit
from fpl_policy.fb.config import Method, Sizes
from fpl_policy.fb.experience import Answers, Preferences, Transitions
from fpl_policy.fb.losses import actor_loss, blurred, measure_loss, orthonormality_loss
from fpl_policy.fb.networks import Dynamics, ForwardBackward, on_sphere
from fpl_policy.fb.search import TaskVectors

PRETRAINING = Schedule(steps=4000, batch_size=256, learning_rate=5e-3, beta2=0.99, bf16=False)
FINE_TUNING = PRETRAINING.changed(steps=1500)
FADING, AHEAD = 0.99, 300
"""The discount and the number of transitions over which a prototype spreads."""
STIFFNESS = 1000.0
"""What it costs, in nats, for fine-tuning to change B by a mean square of 1."""


class Follower(nn.Module):
    """A slowly moving copy of a network, for the targets of temporal differences."""

    def __init__(self, leader: nn.Module, rate: float) -> None:
        super().__init__()
        self.network, self._rate = copy.deepcopy(leader).requires_grad_(False), rate
        self._pairs = list(self.network.parameters()), list(leader.parameters())

    @torch.no_grad()
    def follow(self) -> None:
        torch._foreach_lerp_(*self._pairs, self._rate)  # type: ignore[arg-type]


class _DynamicsLearning(nn.Module):
    def __init__(self, dynamics: Dynamics, jitter: float) -> None:
        super().__init__()
        self.dynamics, self._jitter = dynamics, jitter

    def forward(self, batch: Transitions) -> torch.Tensor:
        """An absolute error keeps the edge of an obstacle sharp."""
        spread = self.dynamics.scale.std
        batch = batch.to(spread.device).shifted(self._jitter * spread)
        return self.dynamics.miss(batch.states, batch.actions, batch.next_states).abs().mean()


class _Pretraining(nn.Module):
    def __init__(self, network: ForwardBackward, method: Method) -> None:
        super().__init__()
        self.network, self.target, self._method = network, Follower(network, method.target_rate), method

    def forward(self, recorded: Transitions, tasks: torch.Tensor | None = None) -> torch.Tensor:
        """Without `tasks`, half are random and half are to reach another row's state. With them, B is not learned.

        One pass of the target F serves twice: as the Bellman target, and as the Q that the actor climbs.
        """
        network, method, target, dynamics = self.network, self._method, self.target.network, self.network.dynamics
        assert isinstance(target, ForwardBackward)
        self.target.follow()
        recorded = recorded.to(dynamics.scale.std.device)
        batch = recorded.shifted(method.jitter * dynamics.scale.std)
        with torch.set_grad_enabled(tasks is None):
            embedded = network.embed(batch.next_states)
        if tasks is None:
            goals = embedded.detach().roll(1, dims=0)[::2]
            tasks = torch.cat([goals, on_sphere(torch.randn_like(embedded[len(goals) :]))])
        actions, directions = network.act(batch.next_states, tasks), normalize(tasks, dim=1)
        later = target.successors(batch.next_states, blurred(actions), tasks)
        successors = network.successors(batch.states, batch.actions, tasks)
        discounted = method.discount * later.detach().mean(dim=0)
        loss = (
            measure_loss(successors, embedded, discounted, target.embed(batch.next_states))
            + method.orthonormality * orthonormality_loss(embedded)
            + method.value * ((successors - embedded.detach() - discounted) * directions).sum(dim=-1).square().mean()
            + actor_loss((later * directions).sum(dim=-1), actions, batch.next_actions, method.imitation)
        )
        if method.jitter:
            wanted = dynamics.predict(recorded.next_states, recorded.next_actions)
            loss = loss + method.imitation * dynamics.miss(batch.next_states, actions, wanted).square().mean()
        return loss


class _FineTuning(nn.Module):
    """Only judgements bend B. If it followed the tuned behaviour too, the found vectors would point elsewhere."""

    def __init__(self, network: ForwardBackward, vectors: TaskVectors, method: Method) -> None:
        super().__init__()
        self.base, self.vectors, self._weight = _Pretraining(network, method), vectors, method.preference
        self.pretrained = copy.deepcopy(network).requires_grad_(False)

    def forward(self, batch: tuple[Transitions, torch.Tensor, torch.Tensor, Answers]) -> torch.Tensor:
        (transitions, weights, clips, answers), network, found = batch, self.base.network, self.vectors.found
        sides = normalize(network.embed(clips.to(found.device)).mean(dim=2), dim=-1)
        tasks = on_sphere(weights.to(found.device) @ found)
        states = transitions.states.to(found.device)
        bent = STIFFNESS * (network.embed(states) - self.pretrained.embed(states)).square().mean()
        return self.base(transitions, tasks) + self._weight * self.vectors((sides, answers), bent)


def mixtures(rng: np.random.Generator, count: int, axes: int) -> torch.Tensor:
    """Weights (count, axes). Half of the rows want one axis alone; the others weigh some, of either sign."""
    alone = np.eye(axes)[rng.integers(axes, size=count)]
    mixed = rng.normal(0.5, 1.0, (count, axes)) * np.maximum(alone, rng.random((count, axes)) < rng.random((count, 1)))
    return torch.from_numpy(np.where(rng.random((count, 1)) < 0.5, alone, mixed)).float()


def _learn_dynamics(dynamics: Dynamics, transitions: Transitions, jitter: float, schedule: Schedule) -> None:
    dynamics.scale.learn(transitions.states)
    dynamics.change_scale.learn(transitions.next_states - transitions.states, min_std=0.005)
    draw = partial(transitions.draw, count=schedule.batch_size)
    fit(_DynamicsLearning(dynamics.requires_grad_(True), jitter), draw, schedule, "Learning the dynamics")
    dynamics.requires_grad_(False)


@torch.no_grad()
def _prototypes(network: ForwardBackward, sample: Transitions) -> torch.Tensor:
    """B summed over the future that the recordings lead one to expect from a state. It fades with distance."""
    now, then = network.embed(sample.states), network.embed(sample.next_states)
    step = FADING * torch.linalg.solve(now.T @ now + torch.eye(now.shape[1]), now.T @ then)
    future = torch.stack([torch.linalg.matrix_power(step, ahead) for ahead in range(AHEAD)]).sum(dim=0)
    return on_sphere(now[: network.PROTOTYPES] @ future)


def pretrain(sizes: Sizes, transitions: Transitions, method: Method, schedule: Schedule) -> ForwardBackward:
    torch.manual_seed(schedule.seed)
    network = ForwardBackward(sizes)
    _learn_dynamics(network.dynamics, transitions, method.jitter, schedule)
    fit(_Pretraining(network, method), partial(transitions.draw, count=schedule.batch_size), schedule, "Pre-training")
    sample = transitions.draw(np.random.default_rng(schedule.seed), 32 * network.PROTOTYPES)
    network.prototypes = _prototypes(network.cpu(), sample)
    network.landmarks = sample.states[: network.PROTOTYPES].clone()
    return network


def fine_tune(
    pretrained: ForwardBackward,
    vectors: torch.Tensor,
    transitions: Transitions,
    preferences: Preferences,
    method: Method,
    schedule: Schedule,
) -> tuple[ForwardBackward, torch.Tensor]:
    """A tuned copy of the network, and its task vectors."""

    def draw(rng: np.random.Generator) -> tuple[Transitions, torch.Tensor, torch.Tensor, Answers]:
        count = schedule.batch_size
        return transitions.draw(rng, count), mixtures(rng, count, len(vectors)), *preferences.draw(rng)

    objective = _FineTuning(copy.deepcopy(pretrained), TaskVectors(vectors, len(preferences.answers.axes)), method)
    fit(objective, draw, schedule, "Fine-tuning")
    return objective.base.network.cpu(), objective.vectors.found.cpu()
