"""Single kernels, back to back in a graph, each call on operands that L2 does not hold."""

import itertools
import random
from functools import partial
from typing import Any

from .. import routing, timing
from ..meter import Meter
from ..plan_kernels import MLA_LATENT, MLA_QK, MLA_ROPE, MLA_V, ROW_OPS, SCAN_OPS, copies_for
from ..rows import Row
from ..traces import identity
from . import cycles, fused, graphs, recurrent
from .attention import attend, mla_decode
from .experts import Routed
from .libraries import BF16, DEVICE, Call, Tensor, functional, torch
from .memory import Pool

MAIN_POOL_BYTES = 12 << 30
OTHER_POOL_BYTES = 3 << 30
SCALE_BLOCK = 128  # of fp8-block and of int4's groups
INT4_INNER_TILES = 8
RELEASE_EVERY = 8  # each graph leaves its own memory pool behind
_STORAGE = {
    "bf16": BF16,
    "fp16": torch.float16,
    "fp32": torch.float32,
    "tf32": torch.float32,
    "fp8": torch.float8_e4m3fn,
    "fp8-block": torch.float8_e4m3fn,
    "int8": torch.int8,
    "int4": torch.int8,
}


class Kernels:
    """Holds the operands of every kernel query."""

    def __init__(self, meter: Meter, memory_bytes: int, sms: int) -> None:
        self._meter = meter
        self._memory_bytes = memory_bytes
        self._sms = sms
        self._pools: dict[Any, Pool] = {BF16: Pool(min(MAIN_POOL_BYTES, memory_bytes // 4))}
        self._take = self._pools[BF16].take
        self._one = torch.ones((), device=DEVICE)
        self._measured = 0

    def measure(self, query: Row) -> Row:
        self._measured += 1
        if self._measured % RELEASE_EVERY == 0:
            torch.cuda.empty_cache()
        torch.set_float32_matmul_precision("high" if query["dtype"] == "tf32" else "highest")
        self._pool(query["dtype"])
        for pool in self._pools.values():
            pool.fill(query.get("operands", "normal"))
        calls = self.calls(query, copies_for(query))  # they own what the graph reads, so they outlive it
        run = graphs.capture(calls).replay
        replay = graphs.timed(run)
        if "operands" in query:
            method = timing.settled if query["sustained"] else timing.clocked_burst
            seconds, columns = method(replay, partial(cycles.clocks_mhz, run, self._sms), self._meter)
            return {"measured_latency_us": round(1e6 * seconds / len(calls), 3)} | columns
        if query["sustained"]:
            seconds, reading = timing.sustained(replay, self._meter)
        else:
            seconds, reading = timing.burst(replay, self._meter), None
        return {"measured_latency_us": round(1e6 * seconds / len(calls), 3)} | timing.power_columns(reading)

    def calls(self, query: Row, copies: int) -> list[Call]:
        if query["op"] == "moe":
            return self._experts(query, copies)
        make = {
            "gemm": self._gemm,
            "attention": self._attention,
            "attention_backward": self._attention_backward,
            "mla_prefill": self._mla_prefill,
            "mla_decode": self._mla_decode,
        }
        make |= dict.fromkeys(ROW_OPS, self._row_wise) | dict.fromkeys(
            SCAN_OPS, partial(recurrent.call, take=self._take)
        )
        return [make[query["op"]](query) for _ in range(copies)]

    def _pool(self, dtype: str) -> Pool:
        storage = _STORAGE[dtype]
        if storage not in self._pools:
            self._pools[storage] = Pool(min(OTHER_POOL_BYTES, self._memory_bytes // 16), storage)
        return self._pools[storage]

    def _gemm(self, query: Row) -> Call:
        m, n, k, dtype = query["m"], query["n"], query["k"], query["dtype"]
        take = self._pool(dtype).take
        if dtype == "int4":  # random bytes are as good as packed weights
            packed = take(n * k // 2).view(torch.int32).view(n // 8, -1, 32, INT4_INNER_TILES // 2)
            scales = self._take(k // SCALE_BLOCK, n, 2)
            return partial(torch._weight_int4pack_mm, self._take(m, k), packed, SCALE_BLOCK, scales)
        if "batch" in query:
            return partial(torch.bmm, take(query["batch"], m, k), take(query["batch"], n, k).transpose(1, 2))
        x, weight = take(m, k), take(n, k)
        if dtype == "fp8":
            return partial(torch._scaled_mm, x, weight.t(), self._one, self._one, out_dtype=BF16)
        if dtype == "fp8-block":
            take_scale = self._pool("fp32").take
            x_scale, weight_scale = take_scale(k // SCALE_BLOCK, m), take_scale(n // SCALE_BLOCK, k // SCALE_BLOCK)
            return partial(torch._scaled_mm, x, weight.t(), x_scale.t(), weight_scale.t(), out_dtype=BF16)
        if dtype == "int8":
            return partial(torch._int_mm, x, weight.t())
        return partial(functional.linear, x, weight)

    def _row_wise(self, query: Row) -> Call:
        op, width, take = query["op"], query["hidden"], self._take
        x = take(query["tokens"], 2 * width if op == "silu_mul" else width)
        if "residual" in query:  # it writes to the residual, so that must not be a view of the shared values
            return partial(fused.add_rmsnorm, x, take(*x.shape).clone(), take(width))
        if op == "rmsnorm":
            return partial(functional.rms_norm, x, (width,), take(width))
        if op == "layernorm":
            return partial(functional.layer_norm, x, (width,), take(width), take(width))
        if op == "softmax":
            return partial(torch.softmax, x, -1)
        if op == "add":
            return partial(torch.add, x, take(*x.shape))
        return partial(fused.silu_mul if op == "silu_mul" else torch.clone, x)

    def _qkv(self, query: Row) -> list[Tensor]:
        kv = (query["kv_len"], query["kv_heads"])
        return [
            self._take(query["batch"], *rows, query["head_dim"]) for rows in ((query["q_len"], query["heads"]), kv, kv)
        ]

    def _attention(self, query: Row) -> Call:
        q, k, v = self._qkv(query)
        return partial(attend, q, k, v, query["backend"], bool(query["causal"]), query.get("window", 0))

    def _attention_backward(self, query: Row) -> Call:
        q, k, v = (operand.detach().requires_grad_() for operand in self._qkv(query))
        out = attend(q, k, v, query["backend"], bool(query["causal"]))
        return partial(torch.autograd.grad, out, (q, k, v), self._take(*q.shape), retain_graph=True)

    def _mla_prefill(self, query: Row) -> Call:
        q, k, v = (self._take(query["batch"], query["q_len"], query["heads"], dim) for dim in (MLA_QK, MLA_QK, MLA_V))
        return partial(attend, q, k, v, query["backend"], True)

    def _mla_decode(self, query: Row) -> Call:
        q, cache = (self._take(query["batch"], query[rows], MLA_LATENT + MLA_ROPE) for rows in ("heads", "kv_len"))
        return partial(mla_decode, q, cache, self._sms)

    def _experts(self, query: Row, copies: int) -> list[Call]:
        """The busiest rank's share. Routing is given."""
        tokens, hidden, top_k = query["tokens"], query["hidden"], query["top_k"]
        inner = query["intermediate"] // query["tp"]
        rng = random.Random(identity(query))
        every_load = routing.expert_loads(tokens, query["experts"], top_k, query["routing"], rng)
        first_slot, loads = routing.busiest_rank(every_load, query["ep"])
        ends = torch.tensor(list(itertools.accumulate(loads)), dtype=torch.int32, device=DEVICE)
        token_of_slot = torch.arange(first_slot, first_slot + sum(loads), device=DEVICE) % tokens
        gates = torch.rand(sum(loads), device=DEVICE)
        routed = Routed(tokens, top_k, first_slot, token_of_slot, ends, gates)
        layer = routed.backward if query.get("backward") else routed.forward
        shapes = [(tokens, hidden), (len(loads), 2 * inner, hidden), (len(loads), hidden, inner)]
        if query.get("backward"):
            shapes += [(sum(loads), width) for width in (hidden, 2 * inner, inner)]
        # With few tokens most experts stay unread, so it takes more copies to push the others out of L2.
        copies = min(32, -(-copies * len(loads) // sum(load > 0 for load in loads)))
        return [partial(layer, *(self._take(*shape) for shape in shapes)) for _ in range(copies)]
