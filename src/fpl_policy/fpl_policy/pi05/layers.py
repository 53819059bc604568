"""One layer of π0.5's vision tower and of each of its two Gemmas, run on transformers' own modules.

transformers joins the Gemmas through a key-value cache, which its gradient checkpointing switches off.
Here the prefix hands its keys and values to the action expert as plain tensors.
"""

from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from fpl_policy.pi05.products import Mlp, Projections

Pair = tuple[Tensor, Tensor]


class Condition(NamedTuple):
    """What an adaptive norm makes of the flow's time, the only thing that it depends on."""

    gain: Tensor
    shift: Tensor
    gate: Tensor


class VisionLayer(nn.Module):
    def __init__(self, layer: Any) -> None:
        super().__init__()
        attention, mlp = layer.self_attn, layer.mlp
        self.first_norm, self.second_norm, self._heads = layer.layer_norm1, layer.layer_norm2, attention.num_heads
        self.qkv, self.out = Projections(attention.q_proj, attention.k_proj, attention.v_proj), attention.out_proj
        self.mlp = Mlp(mlp.fc1, mlp.activation_fn, None, mlp.fc2)

    def forward(self, hidden: Tensor) -> Tensor:
        parts = self.qkv(self.first_norm(hidden))
        queries, keys, values = (part.unflatten(-1, (self._heads, -1)).transpose(1, 2) for part in parts)
        attended = nn.functional.scaled_dot_product_attention(queries, keys, values)
        hidden = hidden + self.out(attended.transpose(1, 2).flatten(2))
        return hidden + self.mlp(self.second_norm(hidden))


class _Gemma(nn.Module):
    def __init__(self, layer: Any) -> None:
        super().__init__()
        attention, mlp = layer.self_attn, layer.mlp
        self.first_norm, self.second_norm = layer.input_layernorm, layer.post_attention_layernorm
        self.qkv, self.out = Projections(attention.q_proj, attention.k_proj, attention.v_proj), attention.o_proj
        self.mlp = Mlp(mlp.gate_proj, mlp.act_fn, mlp.up_proj, mlp.down_proj)
        self.head_width, self.groups = attention.head_dim, attention.config.num_key_value_heads

    def _heads(self, projected: Tensor, rotation: Pair | None = None) -> Tensor:
        """(batch, groups, tokens * heads of a group, head width): heads that share keys count as more tokens."""
        heads = projected.unflatten(-1, (self.groups, -1, self.head_width)).transpose(1, 2)
        if rotation:
            cos, signed_sin = rotation
            heads = (heads * cos).addcmul(heads.roll(self.head_width // 2, dims=-1), signed_sin).to(heads.dtype)
        return heads.flatten(2, 3)

    def _merge(self, attended: Tensor, tokens: int) -> Tensor:
        return self.out(attended.unflatten(2, (tokens, -1)).transpose(1, 2).flatten(2))


class PrefixLayer(_Gemma):
    """Pictures and text, which all attend to each other."""

    def __init__(self, layer: Any, last: bool) -> None:
        super().__init__(layer)
        self._last = last

    def forward(self, hidden: Tensor, rotation: Pair, mask: Tensor | None) -> tuple[Tensor, Pair]:
        normed = self.first_norm(hidden)
        if self._last:  # Only the keys and values of the last layer are ever read.
            keys, values = self.qkv.parts[1](normed), self.qkv.parts[2](normed)
            return hidden, (self._heads(keys, rotation), self._heads(values))
        queries, keys, values = self.qkv(normed)
        memory = self._heads(keys, rotation), self._heads(values)
        attended = nn.functional.scaled_dot_product_attention(self._heads(queries, rotation), *memory, mask)
        hidden = hidden + self._merge(attended, hidden.shape[1])
        return hidden + self.mlp(self.second_norm(hidden)), memory

    def unread(self) -> list[nn.Module]:
        """Modules that the actions do not depend on. Distributed training would wait for their gradients."""
        return [self.qkv.parts[0], self.out, self.second_norm, self.mlp] if self._last else []


class ExpertLayer(_Gemma):
    """Actions, which attend to the prefix and to each other."""

    def conditions(self, time: Tensor) -> tuple[Condition, ...]:
        return condition(self.first_norm, time), condition(self.second_norm, time)

    def forward(
        self, hidden: Tensor, conditions: tuple[Condition, ...], memory: Pair, rotation: Pair, mask: Tensor | None
    ) -> Tensor:
        first, second = conditions
        queries, keys, values = self.qkv(modulate(hidden, first, self.first_norm.eps))
        keys = torch.cat([memory[0], self._heads(keys, rotation)], dim=2)
        values = torch.cat([memory[1], self._heads(values)], dim=2)
        # A fused attention kernel shares its work out by query, and a chunk has too few to fill a GPU.
        logits = (self._heads(queries, rotation) * self.head_width**-0.5 @ keys.mT).float()
        weights = (logits if mask is None else logits.masked_fill(~mask, -torch.inf)).softmax(dim=-1)
        hidden = hidden.addcmul(first.gate, self._merge(weights.to(values.dtype) @ values, hidden.shape[1]))
        return hidden.addcmul(second.gate, self.mlp(modulate(hidden, second, self.second_norm.eps)))


def in_float32(tensor: Tensor) -> torch.autocast:
    """openpi keeps the norms, the time and the action projections out of bfloat16."""
    return torch.autocast(tensor.device.type, enabled=False)


def condition(norm: Any, time: Tensor) -> Condition:
    with in_float32(time):
        scale, shift, gate = norm.dense(time.to(norm.dense.weight.dtype))[:, None].float().chunk(3, dim=-1)
    return Condition(1 + scale, shift, gate)


def modulate(hidden: Tensor, condition: Condition, eps: float) -> Tensor:
    normed = nn.functional.rms_norm(hidden, hidden.shape[-1:], eps=eps)
    return torch.addcmul(condition.shift, normed, condition.gain)
