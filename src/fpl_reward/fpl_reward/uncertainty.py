"""How far a z-score can be trusted, from how well the judged pairs cover episodes like this one.

This is the predictive spread of a Bayesian linear model on episodes' sketches. It shrinks with an
axis's judgements, and grows in any direction in which no judged pair differed. It needs no second model.
The network is not linear, though: beyond the judged episodes its errors do not shrink with more
labels. So the variance is multiplied by how far an episode lies outside them.
"""

from collections.abc import Sequence

import torch

PRIOR_VARIANCE = 16.0
"""Of a typical episode's z-score, were it spread evenly over all directions. Wide, so that novelty shows."""
FAMILIAR_SHARE = 0.95
UNJUDGED_VARIANCE = 1.0
"""Added for words that no judgement used: nothing vouches for the model's reading of them."""


class Uncertainty(torch.nn.Module):
    centre: torch.Tensor
    covariances: torch.Tensor
    familiar: torch.Tensor

    def __init__(self, questions: Sequence[str], width: int) -> None:
        super().__init__()
        self._questions = list(questions)
        self.register_buffer("centre", torch.zeros(width))
        self.register_buffer("covariances", torch.zeros(len(questions), width, width))
        self.register_buffer("familiar", torch.ones(len(questions)))

    def learn(self, sketches: torch.Tensor, pairs: Sequence[torch.Tensor]) -> None:
        """`pairs` holds, for each question, the two rows of `sketches` for each of its judgements."""
        self.centre.copy_(sketches.mean(dim=0))
        spread = sketches.var(dim=0, correction=0).sum().clamp(min=1e-9)
        prior = spread / PRIOR_VARIANCE * torch.eye(len(self.centre), dtype=torch.float64)
        for covariance, rows in zip(self.covariances, pairs, strict=True):
            differences = (sketches[rows[:, 0]] - sketches[rows[:, 1]]).double()
            covariance.copy_(torch.linalg.inv(prior + differences.T @ differences))
        offsets = sketches.to(self.centre) - self.centre
        variances = torch.stack([(offsets @ covariance * offsets).sum(dim=1) for covariance in self.covariances])
        self.familiar.copy_(variances.quantile(FAMILIAR_SHARE, dim=1).clamp(min=1e-9))

    def forward(self, sketch: torch.Tensor, questions: Sequence[str]) -> list[float]:
        """One standard deviation of the z-score on each question."""
        offset = sketch - self.centre
        linear = (self.covariances @ offset @ offset).clamp(min=0)
        variances = (linear * (linear / self.familiar).clamp(min=1)).tolist()
        judged, unjudged = dict(zip(self._questions, variances, strict=True)), min(variances) + UNJUDGED_VARIANCE
        return [judged.get(question, unjudged) ** 0.5 for question in questions]
