"""The small fused kernels that a serving engine has and PyTorch lacks."""

from .libraries import Tensor, jit, tl, triton

SILU_BLOCK = 2048
COMBINE_BLOCK = 1024


@jit
def _add_rmsnorm(
    x: tl.tensor, residual: tl.tensor, gain: tl.tensor, out: tl.tensor, width: tl.tensor, block: tl.constexpr
) -> None:
    column = tl.arange(0, block)
    at = tl.program_id(0).to(tl.int64) * width + column
    mask = column < width
    total = tl.load(x + at, mask, 0.0).to(tl.float32) + tl.load(residual + at, mask, 0.0).to(tl.float32)
    tl.store(residual + at, total, mask)
    tl.store(out + at, total * tl.rsqrt(tl.sum(total * total) / width + 1e-6) * tl.load(gain + column, mask), mask)


def add_rmsnorm(x: Tensor, residual: Tensor, gain: Tensor) -> Tensor:
    """Adds x to the residual in place, and returns the sum normalised."""
    out = x.new_empty(x.shape)
    tokens, width = x.shape
    _add_rmsnorm[(tokens,)](x, residual, gain, out, width, triton.next_power_of_2(width), num_warps=8)
    return out


@jit
def _silu_mul(x: tl.tensor, out: tl.tensor, width: tl.tensor, block: tl.constexpr) -> None:
    row = tl.program_id(0).to(tl.int64)
    column = tl.program_id(1) * block + tl.arange(0, block)
    mask = column < width
    gate = tl.load(x + row * 2 * width + column, mask).to(tl.float32)
    up = tl.load(x + (row * 2 + 1) * width + column, mask)
    tl.store(out + row * width + column, gate * tl.sigmoid(gate) * up, mask)


def silu_mul(x: Tensor) -> Tensor:
    """SiLU of the left half of each row, times the right half."""
    tokens, width = x.shape[0], x.shape[1] // 2
    out = x.new_empty(tokens, width)
    _silu_mul[(tokens, triton.cdiv(width, SILU_BLOCK))](x, out, width, SILU_BLOCK, num_warps=8)
    return out


@jit
def _silu_mul_backward(
    x: tl.tensor, gradient: tl.tensor, out: tl.tensor, width: tl.tensor, block: tl.constexpr
) -> None:
    row = tl.program_id(0).to(tl.int64)
    column = tl.program_id(1) * block + tl.arange(0, block)
    mask = column < width
    at = row * 2 * width + column
    gate = tl.load(x + at, mask).to(tl.float32)
    share = tl.sigmoid(gate)
    scaled = share * tl.load(gradient + row * width + column, mask).to(tl.float32)
    tl.store(out + at, scaled * (1 + gate * (1 - share)) * tl.load(x + at + width, mask), mask)
    tl.store(out + at + width, scaled * gate, mask)


def silu_mul_backward(x: Tensor, gradient: Tensor) -> Tensor:
    """The gradient of silu_mul's input, from that of its output."""
    tokens, width = gradient.shape
    out = x.new_empty(x.shape)
    _silu_mul_backward[(tokens, triton.cdiv(width, SILU_BLOCK))](x, gradient, out, width, SILU_BLOCK, num_warps=8)
    return out


def _rope_and_cache(
    qkv: tl.tensor,
    bias: tl.tensor,
    angles: tl.tensor,
    q: tl.tensor,
    k: tl.tensor,
    v: tl.tensor,
    first_tokens: tl.tensor,
    first_q_len: tl.tensor,
    first_kv_len: tl.tensor,
    second_q_len: tl.tensor,
    second_kv_len: tl.tensor,
    heads: tl.constexpr,
    kv_heads: tl.constexpr,
    dim: tl.constexpr,
    head_block: tl.constexpr,
    half_block: tl.constexpr,
    qk_norm: tl.constexpr,
) -> None:
    """One token: bias, QK norm and RoPE, then q to its buffer and k and v to their cache slot.

    The batch is one or two groups of equal sequences, and their caches lie one after the other.
    """
    token = tl.program_id(0)
    second = token >= first_tokens
    index = tl.where(second, token - first_tokens, token)
    q_len = tl.where(second, second_q_len, first_q_len)
    kv_len = tl.where(second, second_kv_len, first_kv_len)
    position = kv_len - q_len + index % q_len
    slot = tl.where(second, first_tokens // first_q_len * first_kv_len, 0) + index // q_len * kv_len + position
    head = tl.arange(0, head_block)[:, None]
    half = tl.arange(0, half_block)[None, :]
    inside = half < dim // 2
    mask = (head < heads + 2 * kv_heads) & inside
    source = qkv + (token.to(tl.int64) * (heads + 2 * kv_heads) + head) * dim + half
    low = tl.load(source, mask, 0.0)
    high = tl.load(source + dim // 2, mask, 0.0)
    if bias is not None:
        low += tl.load(bias + head * dim + half, mask, 0.0)
        high += tl.load(bias + head * dim + dim // 2 + half, mask, 0.0)
    cos = tl.load(angles + position * dim + half, inside, 0.0)
    sin = tl.load(angles + position * dim + dim // 2 + half, inside, 0.0)
    turned_low = low * cos - high * sin
    turned_high = high * cos + low * sin
    if qk_norm:  # a rotation keeps the norm, so the scale can come after it
        scale = tl.rsqrt(tl.sum((low * low + high * high).to(tl.float32), 1) / dim + 1e-6)[:, None]
        turned_low = turned_low * scale
        turned_high = turned_high * scale
    is_q = (head < heads) & inside
    is_k = (head >= heads) & (head < heads + kv_heads) & inside
    is_v = (head >= heads + kv_heads) & mask
    to_q = q + (token.to(tl.int64) * heads + head) * dim + half
    to_k = k + (slot.to(tl.int64) * kv_heads + head - heads) * dim + half
    to_v = v + (slot.to(tl.int64) * kv_heads + head - heads - kv_heads) * dim + half
    tl.store(to_q, turned_low, is_q)
    tl.store(to_q + dim // 2, turned_high, is_q)
    tl.store(to_k, turned_low, is_k)
    tl.store(to_k + dim // 2, turned_high, is_k)
    tl.store(to_v, low, is_v)
    tl.store(to_v + dim // 2, high, is_v)


# Specialising on the lengths would compile the kernel anew for most steps.
rope_and_cache = triton.jit(
    _rope_and_cache,
    do_not_specialize=["first_tokens", "first_q_len", "first_kv_len", "second_q_len", "second_kv_len"],
)


def _combine(
    y: tl.tensor,
    weight: tl.tensor,
    out: tl.tensor,
    tokens: tl.tensor,
    first: tl.tensor,
    slots: tl.tensor,
    top_k: tl.tensor,
    width: tl.tensor,
    block: tl.constexpr,
) -> None:
    token = tl.program_id(0).to(tl.int64)
    column = tl.program_id(1) * block + tl.arange(0, block)
    total = tl.zeros([block], tl.float32)
    for choice in range(top_k):
        slot = choice * tokens + token - first
        here = (slot >= 0) & (slot < slots)
        value = tl.load(y + slot * width + column, here & (column < width), 0.0).to(tl.float32)
        total += value * tl.load(weight + slot, here, 0.0)
    tl.store(out + token * width + column, total, column < width)


_combine_kernel = triton.jit(_combine, do_not_specialize=["tokens", "first", "slots", "top_k"])


def combine(y: Tensor, weight: Tensor, tokens: int, top_k: int, first_slot: int) -> Tensor:
    """Each token's weighted sum of its experts' outputs. Row i of y belongs to token (first_slot + i) mod tokens."""
    slots, width = y.shape
    out = y.new_empty(tokens, width)
    grid = (tokens, triton.cdiv(width, COMBINE_BLOCK))
    _combine_kernel[grid](y, weight, out, tokens, first_slot, slots, top_k, width, COMBINE_BLOCK)
    return out
