"""The chunked scans that hybrid models train with: flash-linear-attention's delta rule, and Mamba-2's."""

import importlib
from collections.abc import Callable
from functools import partial

from ..rows import Row
from .libraries import DEVICE, Call, Tensor, functional, torch

SCAN_CHUNK = 256
LOG_DECAY = -0.1  # at most, in a token: a state lasts for tens of them, as trained ones do


def _uniform(*shape: int) -> Tensor:
    return torch.rand(*shape, device=DEVICE)


def _delta_rule(query: Row, take: Callable[..., Tensor]) -> tuple[Callable[..., Tensor], list[Tensor]]:
    kernel = importlib.import_module("fla.ops.gated_delta_rule").chunk_gated_delta_rule
    rows = (query["batch"], query["q_len"], query["heads"])
    q, k = (functional.normalize(take(*rows, query["head_dim"]), dim=-1) for _ in range(2))
    v = take(*rows, query["v_head_dim"])
    return lambda *operands: kernel(*operands)[0], [q, k, v, LOG_DECAY * _uniform(*rows), _uniform(*rows).to(v.dtype)]


def _scan(query: Row, take: Callable[..., Tensor]) -> tuple[Callable[..., Tensor], list[Tensor]]:
    kernel = importlib.import_module("mamba_ssm.ops.triton.ssd_combined").mamba_chunk_scan_combined
    tokens, heads = (query["batch"], query["q_len"]), query["heads"]
    x = take(*tokens, heads, query["v_head_dim"])
    b, c = (take(*tokens, query["kv_heads"], query["head_dim"]) for _ in range(2))
    step, decay, skip = _uniform(*tokens, heads).to(x.dtype), LOG_DECAY * _uniform(heads), _uniform(heads)
    return lambda *operands: kernel(*operands[:-1], SCAN_CHUNK, D=operands[-1]), [x, step, decay, b, c, skip]


def call(query: Row, take: Callable[..., Tensor]) -> Call:
    run, operands = (_scan if query["op"] == "scan" else _delta_rule)(query, take)
    if not query["backward"]:
        return partial(run, *operands)
    operands = [operand.detach().requires_grad_() for operand in operands]
    out = run(*operands)
    return partial(torch.autograd.grad, out, operands, take(*out.shape), retain_graph=True)
