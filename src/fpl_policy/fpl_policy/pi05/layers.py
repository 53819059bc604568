"""One layer of each of π0.5's two Gemmas, run on transformers' own modules.

transformers joins the two through a key-value cache, which its gradient checkpointing switches off.
Here the prefix hands its keys and values to the action expert as plain tensors.
"""

from typing import Any

import torch
from torch import Tensor, nn

Pair = tuple[Tensor, Tensor]


class Projections(nn.Module):
    """Several linear maps of one input."""

    def __init__(self, *parts: Any) -> None:
        super().__init__()
        self.parts = nn.ModuleList(parts)
        self._widths = [part.out_features for part in parts]
        self.fused: nn.Parameter | None = None

    def fuse(self) -> None:
        """One product in place of several, for inference. The parts become views of it, so no weight is held twice."""
        parts: list[Any] = list(self.parts)
        if all(type(part) is nn.Linear and part.bias is None for part in parts):
            self.fused = nn.Parameter(torch.cat([part.weight for part in parts]), requires_grad=False)
            for part, rows in zip(parts, self.fused.data.split(self._widths), strict=True):
                part.weight.data = rows

    def forward(self, hidden: Tensor) -> tuple[Tensor, ...]:
        if self.fused is None:
            return tuple(part(hidden) for part in self.parts)
        return nn.functional.linear(hidden, self.fused).split(self._widths, dim=-1)


class _Gemma(nn.Module):
    def __init__(self, layer: Any) -> None:
        super().__init__()
        attention, mlp = layer.self_attn, layer.mlp
        self.first_norm, self.second_norm = layer.input_layernorm, layer.post_attention_layernorm
        self.qkv, self.out = Projections(attention.q_proj, attention.k_proj, attention.v_proj), attention.o_proj
        self.gate_up, self.activation, self.down = Projections(mlp.gate_proj, mlp.up_proj), mlp.act_fn, mlp.down_proj
        self._head_width, self._groups = attention.head_dim, attention.config.num_key_value_heads

    def _heads(self, projected: Tensor, rotation: Pair | None = None) -> Tensor:
        """(batch, groups, tokens * heads of a group, head width): heads that share keys count as more tokens."""
        heads = projected.unflatten(-1, (self._groups, -1, self._head_width)).transpose(1, 2)
        if rotation:
            cos, signed_sin = rotation
            heads = (heads * cos + heads.roll(self._head_width // 2, dims=-1) * signed_sin).to(heads.dtype)
        return heads.flatten(2, 3)

    def _merge(self, attended: Tensor, tokens: int) -> Tensor:
        return self.out(attended.unflatten(2, (tokens, -1)).transpose(1, 2).flatten(2))

    def _mlp(self, hidden: Tensor) -> Tensor:
        gate, up = self.gate_up(hidden)
        return self.down(self.activation(gate) * up)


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
        return hidden + self._mlp(self.second_norm(hidden)), memory

    def unread(self) -> list[nn.Module]:
        """Modules that the actions do not depend on. Distributed training would wait for their gradients."""
        return [self.qkv.parts[0], self.out, self.second_norm, self.gate_up, self.down] if self._last else []


class ExpertLayer(_Gemma):
    """Actions, which attend to the prefix and to each other."""

    def conditions(self, time: Tensor) -> Pair:
        return condition(self.first_norm, time), condition(self.second_norm, time)

    def forward(self, hidden: Tensor, conditions: Pair, memory: Pair, rotation: Pair, mask: Tensor | None) -> Tensor:
        normed, gate = modulate(hidden, conditions[0], self.first_norm.eps)
        queries, keys, values = self.qkv(normed)
        keys = torch.cat([memory[0], self._heads(keys, rotation)], dim=2)
        values = torch.cat([memory[1], self._heads(values)], dim=2)
        # A fused attention kernel shares its work out by query, and a chunk has too few to fill a GPU.
        logits = (self._heads(queries, rotation) * self._head_width**-0.5 @ keys.mT).float()
        weights = (logits if mask is None else logits.masked_fill(~mask, -torch.inf)).softmax(dim=-1)
        hidden = hidden + gate * self._merge(weights.to(values.dtype) @ values, hidden.shape[1])
        normed, gate = modulate(hidden, conditions[1], self.second_norm.eps)
        return hidden + gate * self._mlp(normed)


def in_float32(tensor: Tensor) -> torch.autocast:
    """openpi keeps the norms, the time and the action projections out of bfloat16."""
    return torch.autocast(tensor.device.type, enabled=False)


def condition(norm: Any, time: Tensor) -> Tensor:
    """An adaptive norm's scale, shift and gate. They depend on the flow's time alone."""
    with in_float32(time):
        return norm.dense(time.to(norm.dense.weight.dtype))[:, None].float()


def modulate(hidden: Tensor, conditions: Tensor, eps: float) -> Pair:
    scale, shift, gate = conditions.chunk(3, dim=-1)
    normed = hidden * torch.rsqrt(hidden.square().mean(dim=-1, keepdim=True) + eps)
    return torch.addcmul(shift, normed, 1 + scale), gate
