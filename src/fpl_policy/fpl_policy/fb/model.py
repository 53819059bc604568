"""What is stored of a forward-backward policy or its pre-training."""

from pathlib import Path

import torch
from torch import nn

from fpl_learn.weights import load_weights
from fpl_policy.fb.config import Layout
from fpl_policy.fb.eyes import Eyes
from fpl_policy.fb.networks import ForwardBackward

STRIDE = 3
"""Ticks per transition. Over a single one, the arm's lag hides what an action does."""


class Model(nn.Module):
    vectors: torch.Tensor
    """One task vector per axis. A pre-training has none."""

    def __init__(self, network: ForwardBackward, eyes: Eyes | None, vectors: torch.Tensor) -> None:
        super().__init__()
        self.network, self.eyes = network, eyes
        self.register_buffer("vectors", vectors)

    @classmethod
    def load(cls, layout: Layout, axes: int, folder: Path) -> "Model":
        eyes = Eyes.blank(layout.vision) if layout.vision else None
        model = cls(ForwardBackward(layout.sizes), eyes, torch.zeros(axes, layout.sizes.task))
        load_weights(model, folder)
        return model.eval()
