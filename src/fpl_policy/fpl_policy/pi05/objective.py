"""What fine-tuning π0.5 minimises, and the batches that it reads."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from fpl_core.axes import Axis
from fpl_policy.conditioning import shuffled_task
from fpl_policy.normalisation import Statistics
from fpl_policy.pi05.augmentation import augment
from fpl_policy.pi05.checkpoint import HORIZON
from fpl_policy.pi05.network import Network, to_pixels
from fpl_policy.pi05.prompt import encode, state_bins
from fpl_policy.samples import Samples


class Batch(NamedTuple):
    pictures: np.ndarray
    ids: np.ndarray
    real: np.ndarray
    chunks: np.ndarray
    """Normalised, (batch, horizon, 8)."""


@dataclass(frozen=True, slots=True)
class Batches:
    samples: Samples
    axes: Sequence[Axis]
    tokenizer: Any
    statistics: Statistics

    def draw(self, rng: np.random.Generator, count: int) -> Batch:
        """The scores reach the model as words, and in no other way."""
        seen, chunks = self.samples.draw(rng, count, HORIZON)
        tasks = [shuffled_task(task, self.axes, z, rng) for task, z in zip(seen.tasks, seen.targets, strict=True)]
        ids, real = encode(self.tokenizer, tasks, state_bins(self.statistics.state.normalise(seen.arm)))
        return Batch(seen.pictures, ids, real, self.statistics.actions.normalise(chunks).astype(np.float32))


class Objective(nn.Module):
    def __init__(self, model: Any, cameras: Sequence[str], augmented: bool, checkpointing: bool) -> None:
        super().__init__()
        self.network = Network(model, checkpointing)
        self._config, self._cameras, self._augmented = model.config, cameras, augmented
        last: Any = self.network.blocks[-1]
        for unread in last.prefix.unread():
            unread.requires_grad_(False)

    def blocks(self) -> list[nn.Module]:
        """What FSDP gathers as one unit."""
        layers = [*self.network.vision, *self.network.blocks]
        return [layer for layer in layers if any(weight.requires_grad for weight in layer.parameters())]

    def forward(self, batch: Batch) -> Tensor:
        """As in openpi, the columns that only pad an action count too."""
        config, device = self._config, self.network.head.weight.device
        pictures, ids, real, chunks = (torch.as_tensor(part).to(device) for part in batch)
        pixels = augment(to_pixels(pictures), self._cameras) if self._augmented else to_pixels(pictures)
        chunks = nn.functional.pad(chunks.float(), (0, config.max_action_dim - chunks.shape[-1]))
        shape = chunks.new_tensor([config.time_sampling_beta_alpha, config.time_sampling_beta_beta])
        time = torch.distributions.Beta(*shape).sample((len(chunks),))
        time, noise = config.time_sampling_offset + config.time_sampling_scale * time, torch.randn_like(chunks)
        velocity = self.network(pixels, ids, real, chunks.lerp(noise, time[:, None, None]), time)
        return nn.functional.mse_loss(velocity, noise - chunks)
