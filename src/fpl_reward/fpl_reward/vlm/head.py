"""From the language model's state at a readout to that step's score."""

from collections.abc import Callable

import torch
from torch import nn

from fpl_learn.encoders import Standardiser

PRIOR_VARIANCE = 16.0
"""Of a pair's log-odds under the weights' prior. A wider one would leave tuning nothing to learn."""


class Head(nn.Module):
    """Linear in the state and in the time that the step took, with weights that lean on the question's words.

    With one set of weights for all questions, nothing is learned about two axes that pull against
    each other until attention has learned to route them. With a single question the lean is zero.
    """

    typical: torch.Tensor
    whitening: torch.Tensor

    def __init__(self, width: int, questions: int) -> None:
        super().__init__()
        self.standardise = Standardiser(width)
        self.register_buffer("typical", torch.zeros(width))
        self.register_buffer("whitening", torch.zeros(width, min(questions, width)))
        self.weigh = nn.Linear(min(questions, width), width + 1)
        nn.init.zeros_(self.weigh.weight)
        nn.init.zeros_(self.weigh.bias)

    def adapt(self, states: torch.Tensor, words: torch.Tensor) -> None:
        """`words` holds a unit vector for each trained question. Whitening parts "blue bowl" from "red bowl"."""
        self.standardise.learn(states)
        self.typical.copy_(words.mean(dim=0))
        _, spreads, directions = torch.linalg.svd(words - self.typical, full_matrices=False)
        self.whitening.copy_(directions.T * spreads / (spreads.square() + 0.01))

    def describe(self, states: torch.Tensor, shares: torch.Tensor) -> torch.Tensor:
        """States (questions, steps, width) and shares (steps,) to what the weights multiply."""
        time = states.shape[-1] ** 0.5 * shares.expand(len(states), -1)
        return torch.cat([self.standardise(states.float()), time[..., None]], dim=-1)

    def forward(self, described: torch.Tensor, words: torch.Tensor) -> torch.Tensor:
        """(questions, steps, width + 1) and (questions, width) to scores (questions, steps)."""
        return (described * self.weigh((words - self.typical) @ self.whitening)[:, None]).sum(dim=-1)

    def fit(self, sums: torch.Tensor, words: torch.Tensor, loss: Callable[[torch.Tensor], torch.Tensor]) -> None:
        """Ridge regression of the totals, for rows that `describe` gave and that were summed over their steps."""
        size = (2 * sums.var(dim=0).sum() / PRIOR_VARIANCE).sqrt().clamp(min=1e-3)
        optimiser = torch.optim.LBFGS(self.parameters(), max_iter=200, line_search_fn="strong_wolfe")
        centred = ((sums - sums.mean(dim=0)) / size)[:, None]

        def objective() -> torch.Tensor:
            optimiser.zero_grad()
            value = loss(self(centred, words)[:, 0]) + sum(weight.square().sum() for weight in self.parameters()) / 2
            value.backward()
            return value

        optimiser.step(objective)
        optimiser.zero_grad()
        for weight in self.parameters():
            weight.data /= size
