"""The compact policy's core: from a situation's features and some targets to a chunk of actions."""

from typing import NamedTuple

import numpy as np
import torch
from torch import nn

from fpl_learn.encoders import Standardiser
from fpl_policy.flow import Pull, integrate

FLOW_STEPS = 5
TARGET_GAIN = 3.0
"""A few targets would otherwise be drowned out by a hundred image features."""
SMALL_ERROR = 0.05
"""The loss grows linearly beyond it. A squared one spends the network on wide moves, and misses grasps."""
BENDS, CURVES, PACES = 8, 2, 4
MAX_LOG_PACE = 1.5
EMPHASIS_COST = 0.03
"""So that pace explains all that it can. Emphasis carries over less well to what was never demonstrated."""


class _Block(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.layers = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, width), nn.GELU(), nn.Linear(width, width))

    def forward(self, hidden: torch.Tensor) -> torch.Tensor:
        return hidden + self.layers(hidden)


class _Shares(nn.Module):
    """A vector to which each target adds its own share, whatever the situation and the others."""

    def __init__(self, axes: int, width: int) -> None:
        super().__init__()
        self.slopes, self.offsets = nn.Parameter(0.7 * torch.randn(axes, BENDS)), nn.Parameter(torch.randn(axes, BENDS))
        self.curves = nn.Parameter(0.3 * torch.randn(axes, BENDS, CURVES))
        self.shares = nn.Parameter(0.3 * torch.randn(axes * CURVES, width))

    def forward(self, targets: torch.Tensor) -> torch.Tensor:
        bent = torch.tanh(targets.nan_to_num()[..., None] * self.slopes + self.offsets) * targets.isfinite()[..., None]
        return (bent[..., None] * self.curves).sum(dim=2).flatten(1) @ self.shares


class _Pace(nn.Module):
    """For each step, a factor on the motion and a shift of the gripper. It can hurry the arm, but never turn it."""

    def __init__(self, axes: int, steps: int, width: int) -> None:
        super().__init__()
        self.shares, self.gates = _Shares(axes, PACES), nn.Linear(width, steps * 2 * PACES)
        self.gates.weight.data *= 0.1
        self.gates.bias.data.view(steps, 2, PACES).copy_(torch.tensor([[0.3], [0.0]]))

    def forward(self, situation: torch.Tensor, targets: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        gated = self.gates(situation).float().unflatten(1, (-1, 2, PACES)) * self.shares(targets)[:, None, None]
        log_pace, grip = gated.sum(dim=-1).split(1, dim=-1)
        return log_pace.clamp(-MAX_LOG_PACE, MAX_LOG_PACE).exp(), grip


class _Understood(NamedTuple):
    situation: torch.Tensor
    emphasis: torch.Tensor
    pace: torch.Tensor
    grip: torch.Tensor


class Denoiser(nn.Module):
    """Flows from noise at t = 1 to a chunk at t = 0, along x = t * noise + (1 - t) * chunk.

    The network names the clean chunk, from which the velocity is (x - chunk) / t. A small network
    learns that far sooner than the velocity itself, for which it would have to pass all the noise through.

    Most targets (which bowl, how gently) are read with the situation. Those that measure time only set the pace
    and weigh the last features. So "fast" means the same on the way to any bowl, even one never demonstrated fast.
    """

    timed: torch.Tensor

    def __init__(self, features: int, axes: int, shape: tuple[int, int], width: int) -> None:
        """`shape` is a chunk's: (steps, entries of an action). All but the last entry, the gripper, are 0 at rest."""
        super().__init__()
        self.shape, chunk = shape, shape[0] * shape[1]
        self.action_scale = Standardiser(shape[1])
        self.register_buffer("timed", torch.zeros(axes, dtype=torch.bool))
        self.situation = nn.Sequential(nn.Linear(features + 2 * axes, width), _Block(width))
        self.noisy_chunk = nn.Linear(chunk + 2, width)
        self.denoise = nn.Sequential(_Block(width), _Block(width))
        self.emphasis, self.chunk = _Shares(axes, width), nn.Linear(width, chunk)
        self.pace = _Pace(axes, shape[0], width)

    def _understand(self, features: torch.Tensor, targets: torch.Tensor) -> _Understood:
        given = torch.cat([features, TARGET_GAIN * ~self.timed * targets.nan_to_num(), targets.isfinite()], dim=1)
        situation, speeds = self.situation(given), targets.masked_fill(~self.timed, torch.nan)
        return _Understood(situation, self.emphasis(speeds), *self.pace(situation, speeds))

    def _clean(self, understood: _Understood, noisy: torch.Tensor, time: torch.Tensor) -> torch.Tensor:
        situation, emphasis, pace, grip = understood
        signal = (1 - time) * noisy  # At t = 1 there is nothing in x to look at.
        hidden = self.denoise(situation + self.noisy_chunk(torch.cat([signal, time, time**2], dim=1)))
        actions = self.action_scale.restore(self.chunk(hidden * (1 + emphasis)).unflatten(1, self.shape))
        return self.action_scale(torch.cat([actions[..., :-1] * pace, actions[..., -1:] + grip], dim=-1)).flatten(1)

    def forward(self, features: torch.Tensor, targets: torch.Tensor, actions: torch.Tensor) -> torch.Tensor:
        """The training loss. A target of NaN leaves its axis open."""
        chunk = self.action_scale(actions).flatten(1)
        time = torch.rand_like(chunk[:, :1]) ** (1 / 3)  # Mostly near noise, where the observation must decide.
        noisy = time * torch.randn_like(chunk) + (1 - time) * chunk
        understood = self._understand(features, targets)
        error = (self._clean(understood, noisy, time) - chunk).unflatten(1, self.shape)
        soon = torch.linspace(1.6, 0.4, self.shape[0], device=error.device)[:, None]
        missed = (soon * (error.square() + SMALL_ERROR**2).sqrt()).mean()
        return missed + EMPHASIS_COST * understood.emphasis.abs().mean()

    @torch.inference_mode()
    def sample(self, features: torch.Tensor, targets: torch.Tensor, noise: np.ndarray, pull: Pull) -> np.ndarray:
        """One chunk, from one situation under each of its one or two rows of targets."""
        understood = self._understand(features, targets)

        def velocity(x: torch.Tensor, step: int) -> torch.Tensor:
            time = torch.full_like(features[:, :1], 1 - step / FLOW_STEPS)
            return ((x.flatten(1) - self._clean(understood, x.flatten(1), time)) / time).unflatten(1, self.shape)

        pull = pull._replace(planned=self.action_scale(pull.planned))
        return self.action_scale.restore(integrate(velocity, torch.from_numpy(noise), FLOW_STEPS, pull))[0].numpy()
