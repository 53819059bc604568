"""The forward and backward maps and the actor. F(s, a, z) . B(s') models the discounted visits to s'."""

import itertools
import math
from collections.abc import Sequence

import torch
from torch import nn

from fpl_learn.encoders import Standardiser
from fpl_policy.fb.config import Sizes


def on_sphere(vectors: torch.Tensor) -> torch.Tensor:
    """Scaled to the length √d, at which each entry has a mean square of 1."""
    return math.sqrt(vectors.shape[-1]) * nn.functional.normalize(vectors, dim=-1)


class Perceptrons(nn.Module):
    """Independent copies of a perceptron, run as one batched product: (rows, in) to (copies, rows, out)."""

    def __init__(self, widths: Sequence[int], copies: int = 1, smooth: bool = False) -> None:
        super().__init__()
        shapes = list(itertools.pairwise(widths))
        for layer, (given, made) in enumerate(shapes):
            gain = 0.3 if layer == len(shapes) - 1 else 1.0
            self.register_parameter(
                f"weight{layer}", nn.Parameter(gain * torch.randn(copies, given, made) / given**0.5)
            )
            self.register_parameter(f"bias{layer}", nn.Parameter(gain * (torch.rand(copies, 1, made) - 0.5)))
        self._depth, self._copies, self._bend = len(shapes), copies, torch.sin if smooth else torch.relu_

    def forward(self, *parts: torch.Tensor) -> torch.Tensor:
        hidden = torch.cat(parts, dim=-1).expand(self._copies, -1, -1)
        for layer in range(self._depth):
            weight, bias = getattr(self, f"weight{layer}"), getattr(self, f"bias{layer}")
            hidden = torch.baddbmm(bias, self._bend(hidden) if layer else hidden, weight)
        return hidden


class Waves(nn.Module):
    """A standardised state beside fixed sines of it. Without them a small network learns little but slopes."""

    COUNT = 32
    frequencies: torch.Tensor
    phases: torch.Tensor

    def __init__(self, width: int, lowest: float = 1.0, highest: float = 5.0) -> None:
        super().__init__()
        self.width = width + self.COUNT
        lengths = torch.logspace(math.log10(lowest), math.log10(highest), self.COUNT)
        self.register_buffer("frequencies", lengths * torch.randn(width, self.COUNT) / width**0.5)
        self.register_buffer("phases", 2 * math.pi * torch.rand(self.COUNT))

    def forward(self, scaled: torch.Tensor) -> torch.Tensor:
        return torch.cat([scaled, torch.addmm(self.phases, scaled, self.frequencies).sin()], dim=1)


class Dynamics(nn.Module):
    """The state that one transition is expected to lead to. It holds the scale of states too."""

    def __init__(self, sizes: Sizes) -> None:
        super().__init__()
        self.scale, self.change_scale = Standardiser(sizes.state), Standardiser(sizes.state)
        self.waves = Waves(sizes.state)
        self.change = Perceptrons((self.waves.width + sizes.action, sizes.width, sizes.width, sizes.state))

    def predict(self, states: torch.Tensor, actions: torch.Tensor) -> torch.Tensor:
        return states + self.change_scale.restore(self.change(self.waves(self.scale(states)), 3 * actions).squeeze(0))

    def miss(self, states: torch.Tensor, actions: torch.Tensor, wanted: torch.Tensor) -> torch.Tensor:
        """How far from the `wanted` states the actions lead, in units of a usual change."""
        return (self.predict(states, actions) - wanted) / self.change_scale.std


class ForwardBackward(nn.Module):
    """It takes states as they were measured, and actions from -1 to 1."""

    TASK_GAIN = 0.5
    """A few entries of state would otherwise be drowned out by the many of z."""
    OFFSET_GAIN = 10.0
    """Most of F is a large constant for each z. With a path of its own, it leaves the rest to the differences."""
    PROTOTYPES = 512
    prototypes: torch.Tensor
    """For each landmark, B summed over the future that the recordings lead one to expect from it."""
    landmarks: torch.Tensor
    """Some of the recorded states."""

    def __init__(self, sizes: Sizes) -> None:
        super().__init__()
        hidden = sizes.width, sizes.width
        self.dynamics, self.waves = Dynamics(sizes).requires_grad_(False), Waves(sizes.state)
        self.forward_map = Perceptrons((self.waves.width + sizes.task, *hidden, sizes.task), copies=2)
        self.offset = Perceptrons((sizes.task, sizes.width // 2, sizes.task))
        self.backward_map = Perceptrons((sizes.state, sizes.width, sizes.task), smooth=True)  # Kinks make false peaks.
        self.actor = Perceptrons((self.waves.width + sizes.task, *hidden, sizes.action))
        self.register_buffer("prototypes", torch.zeros(self.PROTOTYPES, sizes.task))
        self.register_buffer("landmarks", torch.zeros(self.PROTOTYPES, sizes.state))

    def _see(self, states: torch.Tensor) -> torch.Tensor:
        return self.waves(self.dynamics.scale(states))

    def successors(self, states: torch.Tensor, actions: torch.Tensor, tasks: torch.Tensor) -> torch.Tensor:
        """Both copies of F, as (2, rows, d): B where the action is expected to lead, and the visits after that.

        Through the dynamics, Q's slope in the action is right long before a network of (s, a, z) would have it.
        """
        arrivals = self.dynamics.predict(states, actions)
        with torch.set_grad_enabled(actions.requires_grad):  # The actor may climb this B, but F may not bend it.
            first = self.embed(arrivals)
        later = self.forward_map(self._see(arrivals), self.TASK_GAIN * tasks)
        return first + later + self.OFFSET_GAIN * self.offset(tasks)

    def embed(self, states: torch.Tensor) -> torch.Tensor:
        """B, for states (..., state)."""
        return on_sphere(self.backward_map(self.dynamics.scale(states).flatten(0, -2))).view(*states.shape[:-1], -1)

    def act(self, states: torch.Tensor, tasks: torch.Tensor) -> torch.Tensor:
        return self.actor(self._see(states), self.TASK_GAIN * tasks).squeeze(0).tanh()
