"""Where each token of an episode and its questions goes, and what it may attend to.

Shared: the frames form one causal trunk, and each question is a branch of its own text and one
readout per step. Every branch's text takes the same reserved positions, before the frames, and
readout t sits just after frame t. Nothing then depends on the episode's length or on other branches.

Per axis, as published: one causal sequence of a question's text, then each step's frames and readout.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

TEXT_POSITIONS = 128
TRUNK = -1
BEFORE_FRAMES = -1
VISUAL, READOUT = -1, -2
"""In place of a token id."""


@dataclass(frozen=True, slots=True)
class StepTokens:
    """One step's part of the trunk: each camera's picture between its markers."""

    ids: np.ndarray
    positions: np.ndarray
    """(3, tokens), from the step's start."""

    @classmethod
    def of(cls, markers: tuple[list[int], list[int]], picture: np.ndarray, cameras: int) -> "StepTokens":
        before, after = markers
        ids = np.array([*before, *[VISUAL] * picture.shape[1], *after])
        end = len(before) + picture.max() + 1
        one = np.concatenate([_line(0, len(before)), len(before) + picture, _line(end, len(after))], axis=1)
        positions = [one + camera * (one.max() + 1) for camera in range(cameras)]
        return cls(np.tile(ids, cameras), np.concatenate(positions, axis=1))


@dataclass(frozen=True, slots=True)
class Tokens:
    """One sequence. Readouts come in the order of their branch, then their step."""

    ids: np.ndarray
    positions: np.ndarray
    branch: np.ndarray
    step: np.ndarray

    def visibility(self, queries: np.ndarray) -> np.ndarray:
        """(queries, tokens): whether the tokens at `queries` may attend to each token, in the shared layout."""
        earlier = np.arange(len(self.ids)) <= queries[:, None]
        same_branch = self.branch[queries, None] == self.branch
        frame_so_far = (self.branch == TRUNK) & (self.step <= self.step[queries, None])
        return earlier & (same_branch | frame_so_far)


def _line(start: int, count: int) -> np.ndarray:
    return np.tile(np.arange(start, start + count), (3, 1))


def shared_layout(texts: Sequence[Sequence[int]], step: StepTokens, steps: int) -> Tokens:
    """The trunk, then each branch's text, then each branch's readouts."""
    stride = step.positions.max() + 2  # One more than the frames take, for the readout.
    starts = TEXT_POSITIONS + stride * np.arange(steps)
    ids = [np.tile(step.ids, steps), *map(np.array, texts), *[np.full(steps, READOUT)] * len(texts)]
    positions = [
        (starts[:, None] + step.positions[:, None]).reshape(3, -1),
        *(_line(TEXT_POSITIONS - len(text), len(text)) for text in texts),
        np.tile(starts + stride - 1, (3, len(texts))),
    ]
    times = [
        np.repeat(np.arange(steps), len(step.ids)),
        np.full(sum(map(len, texts)), BEFORE_FRAMES),
        np.tile(np.arange(steps), len(texts)),
    ]
    branch = np.repeat([TRUNK, *range(len(texts)), *range(len(texts))], [len(part) for part in ids])
    return Tokens(np.concatenate(ids), np.concatenate(positions, axis=1), branch, np.concatenate(times))


def per_axis_layout(text: Sequence[int], step: StepTokens, steps: int) -> Tokens:
    """The same tokens at the same distances, put in the order of their positions for plain causal attention."""
    tokens = shared_layout([text], step, steps)
    order = np.lexsort((tokens.branch, tokens.step))
    positions = tokens.positions[:, order] - (TEXT_POSITIONS - len(text))
    return Tokens(tokens.ids[order], positions, np.zeros_like(order), tokens.step[order])
