"""The action expert's layers at each of the flow's times, on kernels of our own."""

from collections.abc import Sequence
from typing import Any

from torch import Tensor, nn
from transformers.activations import GELUTanh

from fpl_policy.pi05.layers import Condition, ExpertLayer, Pair
from fpl_policy.pi05.network import Layout

TILES = {
    "rotated_heads": {"COLUMNS": 16, "DEPTH": 128, "num_warps": 2, "num_stages": 3},
    "logits_of": {"COLUMNS": 32, "num_warps": 4},
    "attend": {"COLUMNS": 32, "DEPTH": 128, "num_warps": 4, "num_stages": 3},
    "gated_gelu": {"COLUMNS": 32, "DEPTH": 128, "num_warps": 2, "num_stages": 3},
    "add_gated": {"COLUMNS": 8, "DEPTH": 512, "num_warps": 2, "num_stages": 3},
}
"""About the fastest on an H100 of those with at most three stages, which need less shared memory."""


def suits_kernels(layer: ExpertLayer) -> bool:
    """As the published model does: one head of keys, and widths that the tiles divide."""
    widths = (layer.head_width, layer.out.out_features, layer.mlp.down.in_features)
    return layer.groups == 1 and not any(width % 256 for width in widths) and isinstance(layer.mlp.activation, GELUTanh)


class FusedExpert:
    def __init__(self, layers: Sequence[ExpertLayer], conditions: Sequence[Sequence[tuple[Condition, ...]]]) -> None:
        """`conditions` holds each layer's two, for each step. The layers' projections must be fused."""
        self._layers, self._conditions = layers, conditions
        self._shifts = [
            [
                (_shifted(layer.qkv, first), _shifted(layer.mlp.up, second))
                for layer, (first, second) in zip(layers, step, strict=True)
            ]
            for step in conditions
        ]

    @staticmethod
    def with_room(memory: Pair, tokens: int) -> Pair:
        """The prefix's keys and values, with a place for the actions' after them."""
        keys, values = (nn.functional.pad(part, (0, 0, 0, tokens)).contiguous() for part in memory)
        return keys, values

    def advance(self, hidden: Tensor, step: int, memories: Sequence[Pair], layout: Layout) -> None:
        """Take `hidden`, float32 (prompts, tokens, width), through every layer in place."""
        assert layout.mask is not None
        real = layout.mask.contiguous()
        rotation = [part.contiguous() for part in layout.rotation]
        for layer, conditions, shifts, memory in zip(
            self._layers, self._conditions[step], self._shifts[step], memories, strict=True
        ):
            attended = _attention(layer, hidden, conditions[0], shifts[0], memory, rotation, real)
            _add(hidden, conditions[0], layer.out, attended)
            _add(hidden, conditions[1], layer.mlp.down, _widened(layer, hidden, conditions[1], shifts[1]))


def _shifted(projections: Any, condition: Condition) -> Tensor:
    return projections.weight.float() @ condition.shift.flatten()


def _launch(name: str, columns: int, grid: tuple[int, ...], *arguments: object) -> None:
    from fpl_policy.pi05 import kernels  # Triton comes only with torch's CUDA builds.

    tile = TILES[name]
    getattr(kernels, name)[(-(-columns // tile["COLUMNS"]), *grid)](*arguments, **tile)


def _attention(
    layer: ExpertLayer,
    hidden: Tensor,
    condition: Condition,
    shift: Tensor,
    memory: Pair,
    rotation: Sequence[Tensor],
    real: Tensor,
) -> Tensor:
    (prompts, tokens, width), (keys, values), head = hidden.shape, memory, layer.head_width
    heads, length = layer.out.in_features // head, keys.shape[2]
    queries, attended = keys.new_empty(2, prompts * tokens, heads * head)
    logits = hidden.new_empty(prompts * tokens, heads, length)
    normed = hidden, condition.gain, layer.qkv.weight, shift, layer.first_norm.eps
    sizes = length, tokens, head
    _launch("rotated_heads", head // 2, (heads + 2,), *normed, *rotation, queries, *memory, *sizes, len(queries), width)
    _launch("logits_of", length, (heads, prompts), queries, keys, real, logits, *sizes)
    _launch("attend", head, (heads, prompts), logits, values, attended, *sizes)
    return attended


def _widened(layer: ExpertLayer, hidden: Tensor, condition: Condition, shift: Tensor) -> Tensor:
    (rows, width), down = hidden.flatten(0, 1).shape, layer.mlp.down
    wide = down.weight.new_empty(rows, down.in_features)
    normed = hidden, condition.gain, layer.mlp.up.weight, shift, layer.second_norm.eps
    _launch("gated_gelu", down.in_features, (), *normed, wide, down.in_features, rows, width)
    return wide


def _add(hidden: Tensor, condition: Condition, linear: Any, wide: Tensor) -> None:
    sizes = linear.in_features, len(wide), linear.out_features
    _launch("add_gated", linear.out_features, (), wide, linear.weight, condition.gate, hidden, *sizes)
