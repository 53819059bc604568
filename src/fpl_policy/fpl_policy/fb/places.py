"""Where the search starts: the task of being near the recorded states that would best explain the answers.

A few answers, some of them wrong, cannot settle a whole vector. They can weigh a few hundred places.
"""

import itertools
import math
from collections.abc import Sequence

import numpy as np
import torch

from fpl_policy.fb.experience import Answers
from fpl_policy.fb.networks import ForwardBackward

VISIT, REGION = 0.1, 0.4
"""The squared distances within which a clip visits a place, and over which a place's reward spreads. Between two
recorded states it is 1 on average."""
JUDGES = tuple(itertools.product((0.03, 0.1, 0.3), (0.02, 0.2, 0.5)))
"""How small a lead a judge notices, in usual leads, and the share of random answers. The answers tell which fits."""


def surprise(logits: torch.Tensor, targets: torch.Tensor, slip: float) -> torch.Tensor:
    """Bradley-Terry, with the share `slip` of answers given at random. A tie counts half each way."""
    chance = slip / 2 + (1 - slip) * logits.sigmoid()
    return -targets * chance.log() - (1 - targets) * (1 - chance).log()


class Places:
    """The network's landmarks. Two states are near if the same futures follow them, so a wall keeps them apart."""

    @torch.no_grad()
    def __init__(self, network: ForwardBackward, clips: Sequence[np.ndarray]) -> None:
        embedded = network.embed(network.landmarks)
        to_future = torch.linalg.pinv(embedded) @ network.prototypes
        futures = embedded @ to_future
        apart = torch.cdist(futures, futures).square()
        usual = apart.mean().clamp(min=1e-9)

        def nearness(clip: np.ndarray) -> torch.Tensor:
            distances = torch.cdist(network.embed(torch.from_numpy(clip).float()) @ to_future, futures).square()
            return (-distances / (VISIT * usual)).logsumexp(dim=0) - math.log(len(clip))

        visits = torch.stack([nearness(clip) for clip in clips])
        self._nearness = visits / (math.sqrt(2) * visits.std(dim=0)).clamp(min=1e-6)
        self._tasks = (-apart / (REGION * usual)).exp() @ embedded

    def likely_tasks(self, answers: Answers, axis_count: int) -> torch.Tensor:
        """The posterior mean (axes, d) of the places' vectors E[r B]."""
        leads = self._nearness[answers.clips[:, 0]] - self._nearness[answers.clips[:, 1]]
        by_axis = answers.weights * (answers.axes == torch.arange(axis_count)[:, None])
        fits = [-by_axis @ surprise(leads / noticed, answers.targets[:, None], slip) for noticed, slip in JUDGES]
        return torch.stack(fits).logsumexp(dim=0).softmax(dim=1) @ self._tasks
