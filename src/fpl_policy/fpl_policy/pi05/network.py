"""π0.5's forward pass, arranged so that training can checkpoint and shard it and inference can record it."""

from collections.abc import Callable
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.utils.checkpoint import checkpoint

from fpl_policy.pi05.layers import (
    Condition,
    ExpertLayer,
    Pair,
    PrefixLayer,
    VisionLayer,
    condition,
    in_float32,
    modulate,
)


class Layout(NamedTuple):
    """Where a block of tokens stands, and which keys it may read (None for all)."""

    rotation: Pair
    mask: Tensor | None


class Block(nn.Module):
    """One depth of both Gemmas: the unit that is checkpointed and sharded."""

    def __init__(self, prefix: PrefixLayer, expert: ExpertLayer) -> None:
        super().__init__()
        self.prefix, self.expert = prefix, expert

    def forward(self, prefix: Tensor, actions: Tensor, time: Tensor, layouts: tuple[Layout, Layout]) -> Pair:
        prefix, memory = self.prefix(prefix, *layouts[0])
        return prefix, self.expert(actions, self.expert.conditions(time), memory, *layouts[1])


class Network(nn.Module):
    """Holds the very modules of a `PI05ForConditionalGeneration`, so training one trains the other."""

    def __init__(self, model: Any, checkpointing: bool = False) -> None:
        super().__init__()
        vlm, expert = model.model.vlm, model.model.dit
        self.patches, self.words = vlm.vision_tower.embeddings, vlm.get_input_embeddings()
        self.vision = nn.ModuleList(map(VisionLayer, vlm.vision_tower.encoder.layers))
        self.vision_norm, self.projector = vlm.vision_tower.post_layernorm, vlm.multi_modal_projector
        self.prefix_rotary, self.expert_rotary = vlm.language_model.rotary_emb, expert.rotary_emb
        self.blocks = nn.ModuleList(
            Block(PrefixLayer(reading, last=acting is expert.layers[-1]), ExpertLayer(acting))
            for reading, acting in zip(vlm.language_model.layers, expert.layers, strict=True)
        )
        self.embedding, self.final_norm, self.head = model.embed_action_time, expert.norm, model.action_out_proj
        self._checkpointing = checkpointing

    def _call(self, layer: Callable[..., Any], *inputs: Any) -> Any:
        if self._checkpointing and torch.is_grad_enabled():
            return checkpoint(layer, *inputs, use_reentrant=False)
        return layer(*inputs)

    def embed_prefix(self, pixels: Tensor, ids: Tensor) -> Tensor:
        """Pixels (batch, cameras, 3, size, size) in [-1, 1]. A batch of one serves every row of `ids`."""
        hidden = self.patches(pixels.flatten(0, 1))
        for layer in self.vision:
            hidden = self._call(layer, hidden)
        seen = self.projector(self.vision_norm(hidden)).unflatten(0, (len(pixels), -1)).flatten(1, 2)
        return torch.cat([seen.float().expand(len(ids), -1, -1), self.words(ids).float()], dim=1)

    def layouts(self, prefix: Tensor, real: Tensor | None, horizon: int) -> tuple[Layout, Layout]:
        """Of the prefix and of the actions. `real` marks the text's tokens; padding takes up no position."""
        length = prefix.shape[1]
        masks: list[Tensor | None] = [None, None]
        if real is None:
            positions = torch.arange(length + horizon, device=prefix.device)[None]
        else:
            real = nn.functional.pad(real, (length - real.shape[1], horizon), value=True)
            positions, masks = real.cumsum(dim=1) - 1, [real[:, None, None, :length].contiguous(), real[:, None, None]]
        return (
            Layout(_rotation(self.prefix_rotary, prefix, positions[:, :length]), masks[0]),
            Layout(_rotation(self.expert_rotary, prefix, positions[:, length:]), masks[1]),
        )

    def embed_time(self, time: Tensor) -> Tensor:
        embedding, silu = self.embedding, nn.functional.silu
        with in_float32(time):
            waves = embedding.sinusoid_embeds(time).to(embedding.time_mlp_in.weight.dtype)
            return silu(embedding.time_mlp_out(silu(embedding.time_mlp_in(waves))))

    def embed_actions(self, noisy: Tensor) -> Tensor:
        with in_float32(noisy):
            return self.embedding.action_in_proj(noisy.to(self.head.weight.dtype)).float()

    def read_velocity(self, actions: Tensor, conditions: Condition) -> Tensor:
        with in_float32(actions):
            return self.head(modulate(actions, conditions, self.final_norm.eps).to(self.head.weight.dtype)).float()

    def forward(self, pixels: Tensor, ids: Tensor, real: Tensor, noisy: Tensor, time: Tensor) -> Tensor:
        """The flow's velocity at `noisy` (batch, horizon, width)."""
        prefix, actions, time = self.embed_prefix(pixels, ids), self.embed_actions(noisy), self.embed_time(time)
        layouts = self.layouts(prefix, real, noisy.shape[1])
        for block in self.blocks:
            prefix, actions = self._call(block, prefix, actions, time, layouts)
        return self.read_velocity(actions, condition(self.final_norm, time))


def to_pixels(pictures: Tensor) -> Tensor:
    """uint8 (..., size, size, 3) to (..., 3, size, size) in [-1, 1]."""
    return pictures.movedim(-1, -3) / 127.5 - 1


def _rotation(rotary: Any, like: Tensor, positions: Tensor) -> Pair:
    cos, sin = (part[:, None, :, None] for part in rotary(like, positions))
    first, second = sin.chunk(2, dim=-1)
    return cos, torch.cat([-first, second], dim=-1)
