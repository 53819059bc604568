"""The cost of a state under an instruction."""

import torch
from torch import Tensor, nn

from fpl_reward.demonstration.state import TOOL_ENTRIES, Layout

HIDDEN = 32
LEAST_SPREAD = 0.05
"""Metres, or parts of a unit vector. An entry that never varied in training must not blow up when it does."""
FILM_GAIN, COST_GAIN = 16.0, 4.0
"""Adam moves a weight by about its learning rate a step. These let a few hundred steps go far enough."""


class CostNetwork(nn.Module):
    """One small MLP. Each preference scales and shifts its inputs (FiLM) and weighs its outputs.

    An instruction costs the sum of its sentences, and an opposite costs the negative. So what was shown under
    one instruction carries over to any other that shares a sentence with it.
    """

    centre: Tensor
    spread: Tensor
    feature_centre: Tensor
    feature_spread: Tensor

    def __init__(self, layout: Layout, preferences: int, explicit: bool) -> None:
        super().__init__()
        self._points, self._explicit = len(layout.points), explicit
        self.width = len(layout.names) + 2 * self._points
        for name, size in (("", len(layout.names)), ("feature_", self.width)):
            self.register_buffer(f"{name}centre", torch.zeros(size))
            self.register_buffer(f"{name}spread", torch.ones(size))
        self.film = nn.Parameter(0.04 / FILM_GAIN * torch.randn(preferences, 2 * self.width + HIDDEN))
        self.layers = nn.Sequential(nn.Linear(self.width, HIDDEN), nn.SiLU(), nn.Linear(HIDDEN, HIDDEN), nn.SiLU())

    def adapt(self, states: Tensor) -> None:
        """Take the scale of each entry from `states` (..., entries)."""
        states = states.flatten(0, -2)
        for values, centre, spread in (
            (states, self.centre, self.spread),
            (self._relative(states), self.feature_centre, self.feature_spread),
        ):
            centre.copy_(values.mean(dim=0))
            spread.copy_(values.std(dim=0).clamp(min=LEAST_SPREAD))

    def _relative(self, states: Tensor) -> Tensor:
        """Objects as seen from the tool, so that a few demonstrations carry over to places that they never showed."""
        tool, points, heights = states.tensor_split([len(TOOL_ENTRIES), len(TOOL_ENTRIES) + 3 * self._points], dim=-1)
        offsets = points.unflatten(-1, (self._points, 3)) - tool[..., None, :3]
        from_above = offsets[..., 0].square() + offsets[..., 1].square()
        distances = from_above.sqrt(), (from_above + offsets[..., 2].square()).sqrt()
        return torch.cat([tool, heights, offsets.flatten(-2), *distances], dim=-1)

    def features(self, states: Tensor) -> Tensor:
        return (self._relative(states) - self.feature_centre) / self.feature_spread

    def forward(self, states: Tensor, signs: Tensor, masks: Tensor) -> Tensor:
        """Costs (instructions, paths) of states (instructions, paths, steps, entries): the mean over the steps.

        `signs` (instructions, preferences) is 1, -1 or 0. Only explicit masking reads `masks` (instructions, entries).
        """
        if self._explicit:
            states = torch.where(masks[:, None, None], states, self.centre)
        rows, preferences = signs.nonzero(as_tuple=True)
        film = FILM_GAIN * self.film[preferences, None]
        scale, shift, weights = film.split([self.width, self.width, HIDDEN], dim=-1)
        inputs = torch.addcmul(shift[:, None], self.features(states)[rows], 1 + scale[:, None])
        costs = (self.layers(inputs).mean(dim=-2) * weights).sum(dim=-1) * (COST_GAIN * signs[rows, preferences, None])
        return costs.new_zeros(states.shape[:2]).index_add(0, rows, costs)
