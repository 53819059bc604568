"""Cutting episodes into sequences, and fitting sequences into passes of the language model."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import torch

from fpl_reward.backbone import Encoded
from fpl_reward.vlm import layout
from fpl_reward.vlm.attention import Part

Text = tuple[int, ...]


def windows(steps: int, window: int) -> list[slice]:
    """Each window after the first starts with its predecessor's last step, so that no change goes unseen."""
    return [slice(max(0, start - 1), min(steps, start + window)) for start in range(0, steps, window)]


@dataclass(frozen=True, eq=False)
class Reading:
    """One window of an episode, with the questions that are asked of it."""

    episode: Encoded
    steps: slice
    texts: Sequence[Text]
    step: layout.StepTokens
    shared: bool

    @cached_property
    def tokens(self) -> layout.Tokens:
        count = self.steps.stop - self.steps.start
        if self.shared:
            return layout.shared_layout(self.texts, self.step, count)
        return layout.per_axis_layout(self.texts[0], self.step, count)

    def __len__(self) -> int:
        return len(self.tokens.ids)


def into_passes(readings: Sequence[Reading], most_tokens: int) -> Iterator[list[Reading]]:
    """Longest first, so that sequences which must be padded meet others of about their length."""
    taken: list[Reading] = []
    used = 0
    for reading in sorted(readings, key=len, reverse=True):
        room = len(reading if reading.shared or not taken else taken[0])
        if taken and (used + room > most_tokens or len(reading) < 0.75 * room):
            yield taken
            taken, used, room = [], 0, len(reading)
        taken.append(reading)
        used += room
    if taken:
        yield taken


@dataclass(frozen=True, slots=True)
class Batch:
    """Pictures and readouts come in the order of their readings."""

    ids: np.ndarray
    """(rows, tokens)."""
    positions: np.ndarray
    """(3, rows, tokens)."""
    attention: dict[str, Any]
    """What the language model is told about who attends to whom."""


def packed(readings: Sequence[Reading], device: torch.device) -> Batch:
    """One row. A question's text is blind to the frames, so all the readings share one copy of it."""
    parts: list[Part] = []
    ids, positions, text_parts = [], [], {}

    def add(tokens: layout.Tokens, chosen: np.ndarray, *attends: Any) -> int:
        ids.append(tokens.ids[chosen])
        positions.append(tokens.positions[:, chosen])
        parts.append(Part(len(ids[-1]), *attends))
        return len(parts) - 1

    for reading in readings:
        tokens = reading.tokens
        trunk = add(tokens, tokens.branch == layout.TRUNK)
        for branch, text in enumerate(reading.texts):
            if text not in text_parts:
                text_parts[text] = add(tokens, (tokens.branch == branch) & (tokens.step == layout.BEFORE_FRAMES))
        readouts = np.flatnonzero(tokens.ids == layout.READOUT)
        sees = (trunk, *(text_parts[text] for text in reading.texts), len(parts))
        add(tokens, readouts, sees, torch.from_numpy(tokens.visibility(readouts)).to(device))
    return Batch(np.concatenate(ids)[None], np.concatenate(positions, axis=1)[:, None], {"parts": parts})


def padded(readings: Sequence[Reading], device: torch.device) -> Batch:
    """A row each. Padding goes last, where nothing attends to it."""
    length = max(map(len, readings))
    ids = np.stack([np.pad(each.tokens.ids, (0, length - len(each))) for each in readings])
    positions = np.stack([np.pad(each.tokens.positions, [(0, 0), (0, length - len(each))]) for each in readings], 1)
    # An explicit mask stops transformers from taking the padding's positions for packed sequences.
    return Batch(ids, positions, {"attention_mask": torch.ones(ids.shape, dtype=torch.bool, device=device)})
