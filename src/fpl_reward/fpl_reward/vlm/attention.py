"""Attention for sequences that are packed end to end, with no padding.

The trunk and the texts are plainly causal, so they go to the flash kernel with no mask. Only the
readouts need one, and they are few. No mask over the whole sequence is ever built.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch.nn.functional import scaled_dot_product_attention
from transformers import AttentionInterface
from transformers.integrations.sdpa_attention import sdpa_attention_forward

IN_PARTS, BY_PICTURE = "fpl_in_parts", "fpl_by_picture"
Attended = tuple[torch.Tensor, None]


@dataclass(frozen=True, slots=True)
class Part:
    """A run of tokens. Without a mask it attends causally, to itself alone."""

    length: int
    sees: tuple[int, ...] = ()
    """The parts, by number, whose tokens are the mask's columns."""
    mask: torch.Tensor | None = None


def _in_parts(
    module: Any,
    query: torch.Tensor,
    key: torch.Tensor,
    value: torch.Tensor,
    mask: torch.Tensor | None,
    parts: Sequence[Part] = (),
    **options: Any,
) -> Attended:
    if not parts:
        return sdpa_attention_forward(module, query, key, value, mask, **options)
    # The kernels that take a mask do not take grouped heads.
    key, value = (each.repeat_interleave(module.num_key_value_groups, dim=1) for each in (key, value))
    lengths = [part.length for part in parts]
    queries, keys, values = (each.to(value.dtype).split(lengths, dim=2) for each in (query, key, value))
    attended = []
    for number, part in enumerate(parts):
        seen = [torch.cat([each[i] for i in part.sees], 2) if part.sees else each[number] for each in (keys, values)]
        result = scaled_dot_product_attention(
            queries[number], seen[0], seen[1], part.mask, is_causal=part.mask is None, scale=options["scaling"]
        )
        attended.append(result.transpose(1, 2))
    return torch.cat(attended, dim=1), None


def _by_picture(module: Any, query: torch.Tensor, key: torch.Tensor, value: torch.Tensor, **options: Any) -> Attended:
    q, k, v = (each[0].unflatten(1, (-1, module.patches)).transpose(0, 1) for each in (query, key, value))
    return scaled_dot_product_attention(q, k, v, scale=options["scaling"]).transpose(1, 2).flatten(0, 1)[None], None


AttentionInterface.register(IN_PARTS, _in_parts)
AttentionInterface.register(BY_PICTURE, _by_picture)


def attend_in_parts(language: Any) -> None:
    """Let a language model take `parts=`. Without them it runs as before."""
    language.config._attn_implementation = IN_PARTS


def batch_pictures(tower: Any, patches: int) -> None:
    """Qwen's tower attends one picture at a time, since sizes may differ. Here all have `patches` patches."""

    def as_one_run(module: Any, arguments: Any, options: dict[str, Any]) -> tuple[Any, dict[str, Any]]:
        return arguments, options | {"cu_seqlens": options["cu_seqlens"][[0, -1]]}

    tower.config._attn_implementation = BY_PICTURE
    for block in tower.blocks:
        block.attn.patches = patches
        block.attn.register_forward_pre_hook(as_one_run, with_kwargs=True)
