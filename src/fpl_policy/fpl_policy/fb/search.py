"""Finding one task vector per axis from judged pairs, with the networks frozen."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import nn
from torch.nn.functional import normalize

from fpl_learn.training import Schedule, fit
from fpl_policy.fb.experience import TIE, Answers, Preferences
from fpl_policy.fb.networks import ForwardBackward, on_sphere
from fpl_policy.fb.places import Places, surprise

TEMPERATURE = 0.2
SLIP = 0.4
"""The share of answers that are taken to be random. It caps what one wrong answer can cost.

It is far above any annotator's, because a short vector cannot express every right answer either.
"""
SEARCH = Schedule(steps=80, batch_size=1, learning_rate=0.1, weight_decay=0.0, bf16=False)
"""Its one batch is every answer."""
FOLDS = 5
PRIOR = 30.0
"""What it costs, in nats, to turn a vector a right angle away from where it started."""


@torch.no_grad()
def embed_clips(network: ForwardBackward, clips: Sequence[np.ndarray]) -> torch.Tensor:
    """Unit vectors (clips, d). Each is a mean over time, so a clip gains nothing by being long."""
    return normalize(torch.stack([network.embed(torch.from_numpy(clip).float()).mean(dim=0) for clip in clips]), dim=1)


def cosines(embeddings: torch.Tensor, vectors: torch.Tensor) -> torch.Tensor:
    """Each clip's score on each axis, as (clips, axes)."""
    return embeddings @ normalize(vectors, dim=1).T


def _leads(sides: torch.Tensor, vectors: torch.Tensor, answers: Answers) -> torch.Tensor:
    return ((sides[:, 0] - sides[:, 1]) * normalize(vectors, dim=1)[answers.axes]).sum(dim=1)


class TaskVectors(nn.Module):
    """One vector per axis, and its loss."""

    start: torch.Tensor

    def __init__(self, start: torch.Tensor, answer_count: int) -> None:
        super().__init__()
        self._vectors, self._answer_count = nn.Parameter(on_sphere(start)), answer_count
        self.register_buffer("start", normalize(start, dim=1))

    @property
    def found(self) -> torch.Tensor:
        return on_sphere(self._vectors.detach())

    def forward(self, batch: tuple[torch.Tensor, Answers], prior_nats: torch.Tensor | float = 0.0) -> torch.Tensor:
        """For the embeddings (answers, 2, d) of both sides of some of the answers. The more there are, the less a
        prior counts."""
        sides, answers = batch[0].to(self.start.device), batch[1].to(self.start.device)
        costs = answers.weights * surprise(_leads(sides, self._vectors, answers) / TEMPERATURE, answers.targets, SLIP)
        turned = 1 - (normalize(self._vectors, dim=1) * self.start).sum(dim=1)
        return costs.mean() + (PRIOR * turned.sum() + prior_nats) / self._answer_count


def _solve(places: Places, embeddings: torch.Tensor, answers: Answers, axis_count: int) -> torch.Tensor:
    """Start from the likely places, which a few answers settle, and let many answers overrule them."""
    sides = embeddings[answers.clips]
    vectors = TaskVectors(places.likely_tasks(answers, axis_count), len(sides))
    fit(vectors, lambda _: (sides, answers), SEARCH, "Searching")
    return vectors.found.cpu()


def search(network: ForwardBackward, preferences: Preferences) -> torch.Tensor:
    """Task vectors (axes, d)."""
    embeddings = embed_clips(network, preferences.clips)
    return _solve(Places(network, preferences.clips), embeddings, preferences.answers, preferences.axis_count)


def cross_validate(network: ForwardBackward, preferences: Preferences) -> list[float]:
    """Per axis, the share of its decided answers that a search without them gets right."""
    embeddings, answers, count = embed_clips(network, preferences.clips), preferences.answers, preferences.axis_count
    # Several people's answers on one pair stay together.
    folds = answers.clips.sort(dim=1).values.unique(dim=0, return_inverse=True)[1] % FOLDS
    places, right = Places(network, preferences.clips), torch.zeros(len(folds), dtype=torch.bool)
    for fold in folds.unique():
        if (folds != fold).any():
            vectors = _solve(places, embeddings, answers.take(folds != fold), count)
            agrees = _leads(embeddings[answers.clips], vectors, answers) * (answers.targets - TIE) > 0
            right |= agrees & (folds == fold)
    decided = answers.targets != TIE
    return [right[decided & (answers.axes == axis)].float().mean().item() for axis in range(count)]
