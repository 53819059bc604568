"""The interface behind which the compact network and the vision-language models are the same."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch

from fpl_core.axes import Trace
from fpl_core.episode import Episode
from fpl_core.errors import UserError
from fpl_learn.weights import save_weights
from fpl_reward.card import CompactConfig, VlmConfig


@dataclass(frozen=True, slots=True)
class Encoded:
    """An episode's sampled steps, after everything that training does not change."""

    times: np.ndarray
    cameras: tuple[str, ...]
    vision: np.ndarray
    """(steps, cameras, ...): pictures or frozen features."""
    state: np.ndarray
    """(steps, entries). What the episode lacks is NaN."""


class Backbone(torch.nn.Module, ABC):
    config: CompactConfig | VlmConfig
    scoring_batch: int

    def encode(self, episode: Episode) -> Encoded:
        """Sample the whole episode by seconds, and do the work that no axis or training changes."""
        if not self.config.can_read(episode.info):
            raise UserError(
                f"Episode {episode.info.id} has none of this model's inputs. The model's cameras are "
                f"{list(self.config.cameras)} and the episode's {list(episode.frames)}."
            )
        cameras = tuple(camera for camera in self.config.cameras if camera in episode.frames)
        return self._encode(episode.every(self.config.period_s), cameras)

    @abstractmethod
    def _encode(self, sampled: Episode, cameras: tuple[str, ...]) -> Encoded: ...

    @abstractmethod
    def forward(self, episodes: Sequence[Encoded], questions: Sequence[Sequence[str]]) -> list[torch.Tensor]:
        """For each episode, scores (its questions, its steps). A step's score never depends on later steps."""

    def adapt(self, episodes: Sequence[Encoded]) -> None:
        """Take any statistics from the training episodes, before training."""

    def save(self, folder: Path) -> None:
        save_weights(self, folder)

    @torch.no_grad()
    def encoded_traces(self, episodes: Sequence[Encoded], questions: Sequence[str]) -> list[list[Trace]]:
        traces: dict[int, list[Trace]] = {}
        by_length = sorted(range(len(episodes)), key=lambda index: len(episodes[index].times))
        for start in range(0, len(episodes), self.scoring_batch):
            batch = by_length[start : start + self.scoring_batch]
            scores = self([episodes[index] for index in batch], [questions] * len(batch))
            for index, rows in zip(batch, scores, strict=True):
                traces[index] = [Trace(episodes[index].times, row) for row in rows.float().cpu().numpy()]
        return [traces[index] for index in range(len(episodes))]

    def traces(self, episodes: Sequence[Episode], questions: Sequence[str]) -> list[list[Trace]]:
        return self.encoded_traces([self.encode(episode) for episode in episodes], questions)
