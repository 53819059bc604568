"""What the compact network and the vision-language models share as judges of progress."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch

from fpl_core.axes import Trace
from fpl_core.errors import UserError
from fpl_core.grades import Grade, GradedTrace
from fpl_core.judgement import Clip
from fpl_reward.backbone import Encoded, RewardModel
from fpl_reward.progress.config import ProgressConfig
from fpl_reward.progress.examples import Example


class Batch(NamedTuple):
    videos: list[Encoded]
    tasks: list[str]
    levels: list[int]


class ProgressModel(RewardModel):
    config: ProgressConfig

    @abstractmethod
    def curves(self, video: Encoded, tasks: Sequence[str]) -> torch.Tensor:
        """Log-probabilities (tasks, the video's times, levels), each of the video up to that time."""

    @abstractmethod
    def forward(self, videos: Sequence[Encoded], tasks: Sequence[str]) -> torch.Tensor:
        """Log-probabilities (videos, levels), of each whole video under its own task."""

    def loss(self, batch: Batch) -> torch.Tensor:
        logs = self(batch.videos, batch.tasks)
        return torch.nn.functional.nll_loss(logs, torch.tensor(batch.levels, device=logs.device) - 1)

    def clip_of(self, example: Example) -> Clip:
        """What to encode for an example."""
        return example.episode, (0.0, example.end_s) if example.end_s else None

    def video_of(self, example: Example, encoded: Encoded) -> Encoded:
        """The example's video, from its encoded clip."""
        return encoded

    @torch.no_grad()
    def grades(self, videos: Sequence[Encoded], tasks: Sequence[str]) -> list[Grade]:
        """Of whole videos, without the cost of their curves."""
        return [Grade(tuple(row)) for row in _chances(self(videos, tasks)).tolist()]

    @torch.no_grad()
    def encoded_traces(self, episodes: Sequence[Encoded], questions: Sequence[str]) -> list[list[Trace]]:
        traces: list[list[Trace]] = []
        for video in episodes:
            logs = self.curves(video, [self.config.instruction(question, video.task) for question in questions])
            traces.append([GradedTrace.of(video.times, chances) for chances in _chances(logs)])
        return traces


def _chances(logs: torch.Tensor) -> np.ndarray:
    if not logs.isfinite().all():
        raise UserError("The progress model's answers are not numbers. Add or train it again.")
    return logs.cpu().double().exp().numpy()


class LevelLoss(torch.nn.Module):
    def __init__(self, model: ProgressModel) -> None:
        super().__init__()
        self.model = model

    def forward(self, batch: Batch) -> torch.Tensor:
        return self.model.loss(batch)
