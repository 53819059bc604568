"""What forward-backward learning reads: unlabelled transitions, and judged pairs of clips."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch

TIE = 0.5
PAIRS_PER_STEP = 32
STATES_PER_CLIP = 10


class Transitions(NamedTuple):
    """The end of a recording is a time limit, so no state is terminal."""

    states: torch.Tensor
    actions: torch.Tensor
    next_states: torch.Tensor
    next_actions: torch.Tensor

    @classmethod
    def of(cls, states: Sequence[np.ndarray], actions: Sequence[np.ndarray], stride: int = 1) -> "Transitions":
        """From each episode's rows. A transition spans `stride` steps under their mean action, within one episode."""
        parts = []
        for seen, done in zip(states, actions, strict=True):
            if (count := len(seen) - 2 * stride + 1) > 0:
                means = np.lib.stride_tricks.sliding_window_view(done, stride, axis=0).mean(axis=-1)
                parts.append((seen[:count], means[:count], seen[stride : stride + count], means[stride:]))
        return cls(*(torch.tensor(np.concatenate(column), dtype=torch.float32) for column in zip(*parts, strict=True)))

    def shifted(self, spread: torch.Tensor) -> "Transitions":
        """Each transition moved as a whole, by Gaussian noise."""
        shift = spread * torch.randn_like(self.states)
        return self._replace(states=self.states + shift, next_states=self.next_states + shift)

    def draw(self, rng: np.random.Generator, count: int) -> "Transitions":
        rows = torch.from_numpy(rng.integers(len(self.states), size=count))
        return Transitions(*(column.index_select(0, rows) for column in self))

    def to(self, device: torch.device) -> "Transitions":
        return Transitions(*(column.to(device) for column in self))


class Answers(NamedTuple):
    """One row per judgement."""

    clips: torch.Tensor
    """(rows, 2): the numbers of clips A and B."""
    axes: torch.Tensor
    targets: torch.Tensor
    """1 if A won, 0 if B won, 0.5 for a tie."""
    weights: torch.Tensor

    def take(self, rows: torch.Tensor) -> "Answers":
        return Answers(*(column[rows] for column in self))

    def to(self, device: torch.device) -> "Answers":
        return Answers(*(column.to(device) for column in self))


@dataclass(frozen=True, slots=True)
class Preferences:
    clips: Sequence[np.ndarray]
    """Each clip's states. They may differ in length."""
    answers: Answers

    @classmethod
    def of(cls, clips: Sequence[np.ndarray], rows: Sequence[tuple[int, int, int, float, float]]) -> "Preferences":
        """A row is clip A, clip B, the axis, the target and the weight."""
        table = torch.tensor(np.array(rows), dtype=torch.float64)
        return cls(clips, Answers(table[:, :2].long(), table[:, 2].long(), table[:, 3].float(), table[:, 4].float()))

    @property
    def axis_count(self) -> int:
        return int(self.answers.axes.max()) + 1

    def draw(self, rng: np.random.Generator) -> tuple[torch.Tensor, Answers]:
        """Some answers, and states (answers, 2, STATES_PER_CLIP, state) spread evenly over their clips."""
        answers = self.answers.take(torch.from_numpy(rng.integers(len(self.answers.axes), size=PAIRS_PER_STEP)))
        clips = [self.clips[clip] for clip in answers.clips.flatten().tolist()]
        shares = (np.arange(STATES_PER_CLIP) + rng.random((len(clips), 1))) / STATES_PER_CLIP
        steps = (shares * [[len(clip)] for clip in clips]).astype(int)
        states = np.array([clip[rows] for clip, rows in zip(clips, steps, strict=True)], np.float32)
        return torch.from_numpy(states).unflatten(0, (-1, 2)), answers
