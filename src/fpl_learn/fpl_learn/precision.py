"""Where bfloat16 pays."""

import torch


def has_fast_bf16() -> bool:
    """Without instructions of its own for it, a CPU is many times slower in bfloat16 than in float32."""
    return torch.cuda.is_available() or bool(torch.cpu.get_capabilities().get("avx512_bf16"))
