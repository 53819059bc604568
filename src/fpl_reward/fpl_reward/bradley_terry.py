"""Fitting a backbone to comparisons: A beats B with probability sigmoid(r(A) - r(B))."""

from collections.abc import Mapping, Sequence

import numpy as np
import torch

from fpl_core.judgement import Clip
from fpl_learn.training import Schedule, fit
from fpl_reward.backbone import Backbone, Encoded
from fpl_reward.comparisons import Comparison, clips_of


class BradleyTerry(torch.nn.Module):
    def __init__(self, backbone: Backbone, clips: Mapping[Clip, Encoded]) -> None:
        super().__init__()
        self.backbone = backbone
        self._clips = clips

    def forward(self, pairs: Sequence[Comparison]) -> torch.Tensor:
        """The mean loss per judgement. An episode is read once, however many of them it is in."""
        asked: dict[Clip, dict[str, None]] = {clip: {} for clip in clips_of(pairs)}
        for pair in pairs:
            for clip in (pair.a, pair.b):
                asked[clip].update(dict.fromkeys(pair.questions))
        scores = self.backbone([self._clips[clip] for clip in asked], [list(qs) for qs in asked.values()])
        totals = torch.cat([rows.sum(dim=1) for rows in scores])
        place = {key: row for row, key in enumerate((clip, q) for clip in asked for q in asked[clip])}
        a = totals[[place[pair.a, question] for pair in pairs for question in pair.questions]]
        b = totals[[place[pair.b, question] for pair in pairs for question in pair.questions]]
        targets = a.new_tensor([target for pair in pairs for target in pair.targets])
        weights = a.new_tensor([weight for pair in pairs for weight in pair.weights])
        return torch.nn.functional.binary_cross_entropy_with_logits(a - b, targets, weights)


def fit_comparisons(
    backbone: Backbone, clips: Mapping[Clip, Encoded], pairs: Sequence[Comparison], schedule: Schedule
) -> list[float]:
    def draw(rng: np.random.Generator) -> list[Comparison]:
        return [pairs[i] for i in rng.choice(len(pairs), min(schedule.batch_size, len(pairs)), replace=False)]

    backbone.adapt([clips[clip] for clip in clips_of(pairs)])
    return fit(BradleyTerry(backbone, clips), draw, schedule, "Learning the reward")
