"""Which kernels to measure: endless seeded streams of random shapes, as queries."""

import math
import random
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from .rows import Row
from .shapes import SHAPES

COLD_BYTES = 256 << 20  # operands rotate over this much memory, so that L2 holds none of them
MAX_COPIES = 200
MAX_FLOPS = 1.5e13  # tens of milliseconds: anything longer is no burst
MAX_INPUT_BYTES = 2e9
MLA_QK, MLA_V, MLA_LATENT, MLA_ROPE = 192, 128, 512, 64  # DeepSeek-V3
ROW_OPS = ("rmsnorm", "layernorm", "softmax", "silu_mul", "add", "copy")
SCAN_OPS = ("delta_rule", "scan")

OPERAND_BYTES = {"fp32": 4, "tf32": 4, "bf16": 2, "fp16": 2, "fp8": 1, "fp8-block": 1, "int8": 1, "int4": 0.5}
_SLOWDOWN = {"fp32": 16, "tf32": 2, "fp8": 0.5, "fp8-block": 0.5, "int4": 16}  # of a FLOP, roughly, against bf16
_GEMM_DTYPES = {"bf16": 56, "fp8": 24, "fp8-block": 6, "fp16": 4, "int8": 3, "int4": 3, "tf32": 2, "fp32": 2}
_FIRST_CAPABILITY = {"fp8": (8, 9), "fp8-block": (9, 0)}

# hidden, intermediate, experts, top_k: layers like those of Mixtral, Qwen, DeepSeek, gpt-oss and Llama 4.
_EXPERT_LAYERS = (
    (4096, 14336, 8, 2),
    (6144, 16384, 8, 2),
    (2048, 768, 128, 8),
    (4096, 1536, 128, 8),
    (7168, 2048, 256, 8),
    (2048, 1408, 64, 6),
    (2880, 2880, 32, 4),
    (5120, 8192, 16, 1),
    (2048, 512, 512, 10),
    (3584, 2560, 64, 8),
)


@dataclass(frozen=True)
class Size:
    """Rough work of a query, to choose shapes and repeat counts. Never a prediction."""

    flops: float  # in bf16 FLOPs that would take as long
    input_bytes: float


def size_of(query: Row) -> Size:
    op = query["op"]
    if op == "gemm":
        m, n, k, batch = query["m"], query["n"], query["k"], query.get("batch", 1)
        flops = 2.0 * batch * m * n * k * _SLOWDOWN.get(query["dtype"], 1)
        return Size(flops, batch * (m + n) * k * OPERAND_BYTES[query["dtype"]])
    if op in ROW_OPS:
        inputs = 2 if op in ("add", "silu_mul") or "residual" in query else 1
        return Size(0, 2.0 * query["tokens"] * query["hidden"] * inputs)
    if op == "moe":
        expert = 3.0 * query["hidden"] * query["intermediate"] / query["tp"]
        slots = query["tokens"] * query["top_k"] / query["ep"]
        return Size(2 * slots * expert, 2 * (expert * query["experts"] / query["ep"] + slots * query["hidden"]))
    if op in SCAN_OPS:  # they reach a few percent of the peak
        values = query["batch"] * query["q_len"] * query["heads"] * query["v_head_dim"]
        return Size(100.0 * values * query["head_dim"], 4.0 * values)
    batch, heads, q_len, kv_len = query["batch"], query["heads"], query["q_len"], query["kv_len"]
    if op == "mla_decode":
        width = MLA_LATENT + MLA_ROPE
        return Size(2.0 * batch * heads * kv_len * (width + MLA_LATENT), 2.0 * batch * (kv_len + heads) * width)
    if op == "mla_prefill":
        rows = 2.0 * batch * heads * kv_len
        return Size(rows * q_len * (MLA_QK + MLA_V), rows * (2 * MLA_QK + MLA_V))
    seen = min(kv_len, query.get("window") or kv_len)
    flops = 4.0 * batch * heads * q_len * seen * query["head_dim"]
    kv_rows = 2 * min(kv_len, seen + q_len) * query["kv_heads"]
    if op == "attention_backward":
        return Size(2.5 * flops, 2.0 * batch * query["head_dim"] * (3 * q_len * heads + kv_rows))
    return Size(flops, 2.0 * batch * query["head_dim"] * (q_len * heads + kv_rows))


def copies_for(query: Row) -> int:
    """Calls in one graph: enough operands to overflow L2, and about a millisecond on a fast card."""
    size = size_of(query)
    guess_us = 3 + max(size.flops / 6e8, size.input_bytes / 2.5e6)
    copies = max(math.ceil(COLD_BYTES / size.input_bytes), round(1000 / guess_us))
    return min(32 if query["op"] in ("attention_backward", "moe", *SCAN_OPS) else MAX_COPIES, copies)


def log_uniform(rng: random.Random, low: int, high: int, step: int = 1) -> int:
    return max(step, round(math.exp(rng.uniform(math.log(low), math.log(high))) / step) * step)


def _projection(rng: random.Random) -> Row:
    """A weight matrix of a real model, whole or split over GPUs, and a batch padded as engines pad it."""
    shape, tp = rng.choice(list(SHAPES.values())), rng.choice([1, 1, 1, 2, 4, 8])
    n, k = rng.choice(
        [
            (shape.qkv_width // tp, shape.hidden),
            (shape.hidden, shape.heads * shape.head_dim // tp),
            (2 * shape.intermediate // tp, shape.hidden),
            (shape.hidden, shape.intermediate // tp),
        ]
    )
    m = log_uniform(rng, 1, 16384)
    return {"m": m if m < 8 else m // 8 * 8, "n": n, "k": k}


def gemm(rng: random.Random) -> Row:
    dtype = rng.choices(list(_GEMM_DTYPES), list(_GEMM_DTYPES.values()))[0]
    m, n, k = log_uniform(rng, 1, 32768), log_uniform(rng, 512, 65536, 128), log_uniform(rng, 512, 32768, 128)
    query = {"op": "gemm", "backend": "torch", "dtype": dtype, "m": m, "n": n, "k": k}
    if dtype == "bf16" and rng.random() < 0.08:
        sides = {side: log_uniform(rng, 64, 4096, 64) for side in "mnk"}
        return query | sides | {"batch": log_uniform(rng, 2, 128)}
    if dtype in ("bf16", "fp8") and rng.random() < 0.45:
        return query | _projection(rng)
    if dtype == "int4":  # a kernel for decode alone
        return query | {"backend": "tinygemm", "m": log_uniform(rng, 1, 32)}
    if dtype in ("int8", "fp8-block"):  # their kernels refuse few or odd rows
        return query | {"m": log_uniform(rng, 32, 32768, 16), "k": log_uniform(rng, 512, 32768, 512)}
    return query


def row_wise(rng: random.Random) -> Row:
    op = rng.choice(ROW_OPS)
    sizes = {"tokens": log_uniform(rng, 1, 65536), "hidden": log_uniform(rng, 768, 16384, 256)}
    if rng.random() < 0.14:  # the decoder's fused add and norm
        return {"op": "rmsnorm", "backend": "triton", "dtype": "bf16", "residual": 1} | sizes
    return {"op": op, "backend": "triton" if op == "silu_mul" else "torch", "dtype": "bf16"} | sizes


def _heads(rng: random.Random, most: int) -> Row:
    kv_heads = rng.choice([1, 2, 4, 8, 8, 16, 32])
    group = rng.choice([group for group in (1, 2, 3, 4, 5, 7, 8, 16) if 4 <= kv_heads * group <= most])
    return {
        "dtype": "bf16",
        "heads": kv_heads * group,
        "kv_heads": kv_heads,
        "head_dim": rng.choice([64, 128, 128, 128]),
    }


def decode(rng: random.Random) -> Row:
    query: Row = {"op": "attention", "backend": "flash2", "q_len": 1, "causal": 0} | _heads(rng, 128)
    query |= {"batch": log_uniform(rng, 1, 512), "kv_len": log_uniform(rng, 128, 131072, 16)}
    if rng.random() < 0.1:
        query["head_dim"] = rng.choice([96, 256])
    if rng.random() < 0.06 and query["kv_len"] > 1024:
        return query | {"causal": 1, "window": rng.choice([128, 1024])}
    if rng.random() < 0.05:  # checking a draft
        return query | {"causal": 1, "q_len": rng.choice([2, 4, 8])}
    return query


def prefill(rng: random.Random) -> Row:
    length = log_uniform(rng, 128, 32768, 16)
    query = {"op": "attention", "backend": "flash2", "q_len": length, "kv_len": length, "causal": 1}
    query |= _heads(rng, 128) | {"batch": log_uniform(rng, 1, 32)}
    variant = rng.choices(["whole", "window", "chunk"], [56, 12, 32])[0]
    if variant == "window":
        return query | {"window": rng.choice([128, 512, 1024, 4096])}
    if variant == "chunk":
        return query | {"q_len": log_uniform(rng, 64, length, 16)}
    return query | {"backend": rng.choice(["cudnn", "flash2"]), "causal": int(rng.random() < 0.8)}


def backward(rng: random.Random) -> Row:
    length = log_uniform(rng, 256, 32768, 128)
    query = {"op": "attention_backward", "backend": rng.choice(["cudnn", "flash2"]), "q_len": length, "kv_len": length}
    return query | _heads(rng, 64) | {"batch": log_uniform(rng, 1, 16), "causal": int(rng.random() < 0.8)}


def mla(rng: random.Random) -> Row:
    query = {"dtype": "bf16", "heads": rng.choice([16, 32, 64, 128])}
    if rng.random() < 0.4:
        length = log_uniform(rng, 128, 16384, 16)
        sizes = {"batch": log_uniform(rng, 1, 16), "q_len": length, "kv_len": length}
        return {"op": "mla_prefill", "backend": "cudnn"} | query | sizes
    sizes = {"batch": log_uniform(rng, 1, 256), "q_len": 1, "kv_len": log_uniform(rng, 256, 65536, 16)}
    return {"op": "mla_decode", "backend": "triton"} | query | sizes


def experts(rng: random.Random) -> Row:
    hidden, intermediate, count, top_k = rng.choice(_EXPERT_LAYERS)
    query = {"op": "moe", "backend": "torch", "dtype": "bf16", "tokens": log_uniform(rng, 1, 16384)}
    query |= {"hidden": hidden, "intermediate": intermediate, "experts": count, "top_k": top_k}
    query["tp"] = rng.choice([tp for tp in (1, 1, 2, 4, 8) if intermediate % (64 * tp) == 0])
    query["ep"] = rng.choice([ep for ep in (1, 1, 2, 4, 8, 16) if count >= 2 * ep])
    return query | {"routing": rng.choice(["balanced", "uniform", "uniform", "power_law_1.2"])}


def training_experts(rng: random.Random) -> Row:
    """As many tokens as training brings to a rank, in either pass."""
    query: Row = experts(rng) | {"tp": 1, "routing": rng.choice(["balanced", "uniform"])}
    return query | {"tokens": log_uniform(rng, 2048, 16384, 512) * query["ep"], "backward": rng.choice([0, 1, 1])}


def recurrent(rng: random.Random) -> Row:
    """The heads of Qwen3-Next and of Nemotron-H. There are no others, since each shape tunes for a minute."""
    delta_rule = {"op": "delta_rule", "heads": 32, "kv_heads": 32, "v_head_dim": 128}
    scan = {"op": "scan", "heads": rng.choice([64, 128]), "kv_heads": 8, "v_head_dim": 64}
    sizes = {"batch": rng.choice([1, 2, 4]), "q_len": log_uniform(rng, 512, 16384, 256), "head_dim": 128}
    return (
        rng.choice([delta_rule, scan]) | sizes | {"backend": "triton", "dtype": "bf16", "backward": rng.choice([0, 1])}
    )


def under_load(rng: random.Random) -> Row:
    """Any kernel, looped until its power settles. Every GEMM dtype is as likely, to price a FLOP of each."""
    sample = rng.choices([gemm, row_wise, decode, prefill, backward, mla, experts], [50, 8, 16, 9, 2, 3, 12])[0]
    dtype = rng.choice(list(_GEMM_DTYPES)) if sample is gemm and rng.random() < 0.6 else None
    query = sample(rng)
    while dtype and query["dtype"] != dtype:
        query = sample(rng)
    return query | {"sustained": 1}


def supports(capability: tuple[int, int], dtype: str) -> bool:
    return capability >= _FIRST_CAPABILITY.get(dtype, (0, 0))


def stream(sample: Callable[[random.Random], Row], seed: int, capability: tuple[int, int]) -> Iterator[Row]:
    """Queries from one sampler, less those that are too large or that the card has no arithmetic for."""
    rng = random.Random(f"{sample.__name__} {seed}")
    while True:
        query: Row = {"kind": "kernel", "sustained": 0} | sample(rng)
        size = size_of(query)
        if supports(capability, query["dtype"]) and size.flops <= MAX_FLOPS and size.input_bytes <= MAX_INPUT_BYTES:
            yield query
