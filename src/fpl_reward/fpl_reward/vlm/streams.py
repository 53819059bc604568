"""Scoring a running episode with a vision-language model, one step at a time."""

from collections.abc import Sequence

import numpy as np
import torch
from transformers import DynamicCache

from fpl_reward.backbone import Encoded, Stream
from fpl_reward.vlm import layout
from fpl_reward.vlm.backbone import VlmBackbone
from fpl_reward.vlm.passes import Batch, Reading


class _Windowed(Stream):
    def __init__(self, backbone: VlmBackbone, questions: Sequence[str]) -> None:
        self._backbone, self._texts = backbone, [backbone.text(question) for question in questions]
        self._questions, self._pushed = questions, 0

    def _starts_a_window(self) -> bool:
        self._pushed += 1
        return (self._pushed - 1) % self._backbone.config.window == 0

    def _newest_scores(self, states: torch.Tensor, recent: Encoded) -> torch.Tensor:
        return self._backbone.score(states.unflatten(0, (len(self._texts), -1))[:, -1:], recent, self._questions)[:, 0]


class CachedStream(_Windowed):
    """The shared layout: only the new step's tokens are run, against the window's key-value cache."""

    def push(self, recent: Encoded) -> torch.Tensor:
        backbone = self._backbone
        if self._starts_a_window():
            step = backbone.step_tokens(len(recent.cameras))
            self._tokens = layout.shared_layout(self._texts, step, backbone.config.window + 1)
            self._cache, self._cached = DynamicCache(), np.empty(0, int)
            first, steps = layout.BEFORE_FRAMES, len(recent.times)
            self._newest = steps - 1
        else:
            self._newest += 1
            first, steps = self._newest, 1
        tokens = self._tokens
        new = np.flatnonzero((first <= tokens.step) & (tokens.step <= self._newest))
        self._cached = np.append(self._cached, new)
        mask = torch.from_numpy(tokens.visibility(new)[:, self._cached]).to(backbone.device)
        attention = {"attention_mask": mask[None, None], "cache": self._cache, "use_cache": True}
        batch = Batch(tokens.ids[None, new], tokens.positions[:, None, new], attention)
        return self._newest_scores(backbone.read(batch, [(recent.vision[-steps:], len(self._texts))]), recent)


class WindowStream(_Windowed):
    """The per-axis layout: each step reads its window again, though not through the vision tower."""

    _window: Encoded

    def push(self, recent: Encoded) -> torch.Tensor:
        backbone = self._backbone
        self._window = window = recent if self._starts_a_window() else self._window.then(recent.part(slice(-1, None)))
        steps, step = slice(0, len(window.times)), backbone.step_tokens(len(window.cameras))
        states = backbone.read_together([Reading(window, steps, [text], step, shared=False) for text in self._texts])
        return self._newest_scores(states, recent)
