"""Triton kernels for one layer of the action expert. `expert.py` says what they are given.

A chunk has 16 tokens, so a layer's time goes on starting kernels and on reading its weights once. Six launches of
these do the work of about sixteen. None adds up in an order that can vary, so the same noise gives the same chunk.
"""

import triton
import triton.language as tl


@triton.jit
def _normed_products(
    hidden: tl.tensor,
    gain: tl.tensor,
    weight: tl.tensor,
    bias: tl.tensor,
    eps: float,
    first: tl.tensor,
    second: tl.tensor,
    ROWS: tl.constexpr,
    WIDTH: tl.constexpr,
    COLUMNS: tl.constexpr,
    DEPTH: tl.constexpr,
) -> tuple[tl.tensor, tl.tensor]:
    """Two blocks of columns of the product with the modulated state. The norm's shift is in `bias`."""
    rows, along = tl.arange(0, ROWS)[:, None], tl.arange(0, DEPTH)
    one, other = tl.zeros((ROWS, COLUMNS), tl.float32), tl.zeros((ROWS, COLUMNS), tl.float32)
    squares = tl.zeros((ROWS, DEPTH), tl.float32)
    for start in range(0, WIDTH, DEPTH):
        at = start + along
        state = tl.load(hidden + rows * WIDTH + at)
        squares += state * state
        scaled = (state * tl.load(gain + at)).to(weight.dtype.element_ty)
        one = tl.dot(scaled, tl.load(weight + first * WIDTH + at[:, None]), one)
        other = tl.dot(scaled, tl.load(weight + second * WIDTH + at[:, None]), other)
    norm = tl.rsqrt(tl.sum(squares, 1) / WIDTH + eps)[:, None]
    return one * norm + tl.load(bias + first), other * norm + tl.load(bias + second)


@triton.jit
def rotated_heads(
    hidden: tl.tensor,
    gain: tl.tensor,
    weight: tl.tensor,
    bias: tl.tensor,
    eps: float,
    cos: tl.tensor,
    signed_sin: tl.tensor,
    queries: tl.tensor,
    keys: tl.tensor,
    values: tl.tensor,
    length: int,
    TOKENS: tl.constexpr,
    HEAD: tl.constexpr,
    ROWS: tl.constexpr,
    WIDTH: tl.constexpr,
    COLUMNS: tl.constexpr,
    DEPTH: tl.constexpr,
) -> None:
    """The last two heads are the keys and the values, which go after the prefix's."""
    head, heads = tl.program_id(1), tl.num_programs(1) - 2
    rows, at = tl.arange(0, ROWS)[:, None], tl.program_id(0) * COLUMNS + tl.arange(0, COLUMNS)
    first = head * HEAD + at
    low, high = _normed_products(hidden, gain, weight, bias, eps, first, first + HEAD // 2, ROWS, WIDTH, COLUMNS, DEPTH)
    if head <= heads:
        along, across = tl.load(cos + rows * HEAD + at), tl.load(signed_sin + rows * HEAD + HEAD // 2 + at)
        low, high = low * along - high * across, high * along + low * across
    remembered = ((rows // TOKENS + 1) * length - TOKENS + rows % TOKENS) * HEAD + at
    if head < heads:
        place = queries + rows * heads * HEAD + first
    elif head == heads:
        place = keys + remembered
    else:
        place = values + remembered
    tl.store(place, low)
    tl.store(place + HEAD // 2, high)


@triton.jit
def logits_of(
    queries: tl.tensor,
    keys: tl.tensor,
    real: tl.tensor,
    logits: tl.tensor,
    length: int,
    TOKENS: tl.constexpr,
    HEAD: tl.constexpr,
    COLUMNS: tl.constexpr,
) -> None:
    head, heads, prompt = tl.program_id(1), tl.num_programs(1), tl.program_id(2)
    rows, along = (prompt * TOKENS + tl.arange(0, TOKENS)[:, None]) * heads + head, tl.arange(0, HEAD)
    at = tl.program_id(0) * COLUMNS + tl.arange(0, COLUMNS)[None, :]
    some_keys = tl.load(keys + (prompt * length + at) * HEAD + along[:, None], at < length, 0.0)
    found = tl.dot(tl.load(queries + rows * HEAD + along), some_keys) * HEAD**-0.5
    found = tl.where(tl.load(real + prompt * length + at, at < length, 0), found, float("-inf"))
    tl.store(logits + rows * length + at, found, at < length)


@triton.jit
def attend(
    logits: tl.tensor,
    values: tl.tensor,
    attended: tl.tensor,
    length: int,
    TOKENS: tl.constexpr,
    HEAD: tl.constexpr,
    COLUMNS: tl.constexpr,
    DEPTH: tl.constexpr,
) -> None:
    """Softmax as it goes. The first keys are a picture's, and never masked."""
    head, heads, prompt = tl.program_id(1), tl.num_programs(1), tl.program_id(2)
    rows = (prompt * TOKENS + tl.arange(0, TOKENS)[:, None]) * heads + head
    columns = tl.program_id(0) * COLUMNS + tl.arange(0, COLUMNS)
    most, total = tl.full((TOKENS,), float("-inf"), tl.float32), tl.zeros((TOKENS,), tl.float32)
    sums = tl.zeros((TOKENS, COLUMNS), tl.float32)
    for start in range(0, length, DEPTH):
        at = start + tl.arange(0, DEPTH)
        some = tl.load(logits + rows * length + at, at[None, :] < length, float("-inf"))
        some_values = tl.load(values + (prompt * length + at[:, None]) * HEAD + columns, at[:, None] < length, 0.0)
        higher = tl.maximum(most, tl.max(some, 1))
        weights, kept = tl.exp(some - higher[:, None]), tl.exp(most - higher)
        sums = tl.dot(weights.to(some_values.dtype), some_values, sums * kept[:, None])
        most, total = higher, total * kept + tl.sum(weights, 1)
    tl.store(attended + rows * HEAD + columns, sums / total[:, None])


@triton.jit
def gated_gelu(
    hidden: tl.tensor,
    gain: tl.tensor,
    weight: tl.tensor,
    bias: tl.tensor,
    eps: float,
    wide: tl.tensor,
    WIDE: tl.constexpr,
    ROWS: tl.constexpr,
    WIDTH: tl.constexpr,
    COLUMNS: tl.constexpr,
    DEPTH: tl.constexpr,
) -> None:
    at = tl.program_id(0) * COLUMNS + tl.arange(0, COLUMNS)
    gate, factor = _normed_products(hidden, gain, weight, bias, eps, at, at + WIDE, ROWS, WIDTH, COLUMNS, DEPTH)
    gelu = gate * tl.sigmoid(1.5957691216057308 * (gate + 0.044715 * gate * gate * gate))  # The tanh form.
    tl.store(wide + tl.arange(0, ROWS)[:, None] * WIDE + at, gelu * factor)


@triton.jit
def add_gated(
    wide: tl.tensor,
    weight: tl.tensor,
    gate: tl.tensor,
    hidden: tl.tensor,
    WIDE: tl.constexpr,
    ROWS: tl.constexpr,
    WIDTH: tl.constexpr,
    COLUMNS: tl.constexpr,
    DEPTH: tl.constexpr,
) -> None:
    """hidden += gate * (wide @ weight.T)"""
    rows, columns = tl.arange(0, ROWS)[:, None], tl.program_id(0) * COLUMNS + tl.arange(0, COLUMNS)
    sums = tl.zeros((ROWS, COLUMNS), tl.float32)
    for start in range(0, WIDE, DEPTH):
        at = start + tl.arange(0, DEPTH)
        sums = tl.dot(tl.load(wide + rows * WIDE + at), tl.load(weight + columns * WIDE + at[:, None]), sums)
    place = hidden + rows * WIDTH + columns
    tl.store(place, tl.load(place) + tl.load(gate + columns) * sums)
