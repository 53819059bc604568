"""The interface behind which all reward models are the same."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import torch

from fpl_core.axes import Trace
from fpl_core.episode import Episode
from fpl_core.errors import UserError
from fpl_core.interfaces import Scorer
from fpl_learn.frames import prepare_frames
from fpl_learn.weights import save_weights
from fpl_reward.config import BackboneConfig
from fpl_reward.uncertainty import Uncertainty


@dataclass(frozen=True, slots=True)
class Encoded:
    """An episode's sampled steps, after everything that training does not change."""

    times: np.ndarray
    cameras: tuple[str, ...]
    vision: np.ndarray
    """(steps, cameras, ...): pictures or frozen features."""
    state: np.ndarray
    """(steps, entries). What the episode lacks is NaN."""
    task: str = ""

    def then(self, later: "Encoded") -> "Encoded":
        vision, state = np.concatenate([self.vision, later.vision]), np.concatenate([self.state, later.state])
        return replace(self, times=np.append(self.times, later.times), vision=vision, state=state)

    def part(self, steps: slice) -> "Encoded":
        return replace(self, times=self.times[steps], vision=self.vision[steps], state=self.state[steps])


class Stream(ABC):
    """Scores a running episode, at a cost per step that does not grow with its length."""

    @abstractmethod
    def push(self, recent: Encoded) -> torch.Tensor:
        """The newest step's score per question. `recent` is that step, after the one before it if there was one."""


class RewardModel(torch.nn.Module, Scorer):
    """What scoring needs of every kind of model."""

    config: BackboneConfig
    scoring_batch = 32

    def prepare(self, episode: Episode) -> Encoded:
        """Sample the whole episode by seconds, and decode its pictures. Any thread may do this."""
        cameras, sampled = self._cameras(episode), episode.every(self.config.period_s)
        pictures = prepare_frames(sampled, cameras, self.config.image_size)
        return Encoded(sampled.times, cameras, pictures, self._state(sampled), episode.info.task)

    def _cameras(self, episode: Episode) -> tuple[str, ...]:
        if not self.config.can_read(episode.info):
            raise UserError(
                f"Episode {episode.info.id} has none of this model's inputs. The model's cameras are "
                f"{list(self.config.cameras)} and the episode's {list(episode.frames)}."
            )
        return tuple(camera for camera in self.config.cameras if camera in episode.frames)

    def _state(self, sampled: Episode) -> np.ndarray:
        return np.empty((len(sampled), 0), np.float32)

    def see(self, prepared: Encoded) -> Encoded:
        """Turn the pictures into frozen features, if there are any."""
        return prepared

    def encode(self, episode: Episode) -> Encoded:
        return self.see(self.prepare(episode))

    @abstractmethod
    def encoding(self) -> str:
        """The same for two backbones only if they encode every episode alike."""

    def blocks(self) -> Sequence[torch.nn.Module]:
        """The units that FSDP gathers one at a time."""
        return []

    def finish(self) -> None:
        """After training, take the form that is saved. Nothing records gradients from then on."""
        self.requires_grad_(False).zero_grad()

    def save(self, folder: Path) -> None:
        save_weights(self, folder)

    @abstractmethod
    def encoded_traces(self, episodes: Sequence[Encoded], questions: Sequence[str]) -> list[list[Trace]]: ...

    def traces(self, episodes: Sequence[Episode], questions: Sequence[str]) -> list[list[Trace]]:
        return self.encoded_traces([self.encode(episode) for episode in episodes], questions)


class Backbone(RewardModel):
    """A model whose score is a sum over steps, so that it can also follow a running episode."""

    uncertainty: Uncertainty

    @abstractmethod
    def forward(self, episodes: Sequence[Encoded], questions: Sequence[Sequence[str]]) -> list[torch.Tensor]:
        """For each episode, scores (its questions, its steps). A step's score never depends on later steps."""

    def penalty(self) -> torch.Tensor | float:
        """What the last `forward` adds to the training loss."""
        return 0.0

    @abstractmethod
    def sketch(self, episode: Encoded) -> torch.Tensor:
        """(steps, width): a short description of each step and its change from the last, for `uncertainty`."""

    @abstractmethod
    def stream(self, questions: Sequence[str]) -> Stream: ...

    @abstractmethod
    def adapt(self, episodes: Sequence[Encoded]) -> None:
        """Take any statistics from some of the training episodes, before training."""

    def warm_start(
        self,
        episodes: Iterator[Encoded],
        questions: Sequence[Sequence[str]],
        loss: Callable[[torch.Tensor], torch.Tensor],
    ) -> None:
        """Do any fitting that comes before the training loop. `loss` takes each episode's totals, end to end."""

    def shares(self, episode: Encoded) -> np.ndarray:
        """The time since the previous step, in periods. It is 0 for the first, and may be below 1 for the last."""
        return (np.diff(episode.times, prepend=episode.times[0]) / self.config.period_s).astype(np.float32)

    @torch.no_grad()
    def encoded_traces(self, episodes: Sequence[Encoded], questions: Sequence[str]) -> list[list[Trace]]:
        traces = []
        for start in range(0, len(episodes), self.scoring_batch):
            batch = episodes[start : start + self.scoring_batch]
            for episode, rows in zip(batch, self(batch, [questions] * len(batch)), strict=True):
                spreads = self.uncertainty(self.sketch(episode).sum(dim=0), questions)
                traces.append([Trace(episode.times, *each) for each in zip(rows.cpu().numpy(), spreads, strict=True)])
        return traces
