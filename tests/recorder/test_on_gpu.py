"""The recorder's own kernels compute what they claim to time. Skipped without a GPU."""

from typing import Any

import pytest

torch: Any = pytest.importorskip("torch")
if not torch.cuda.is_available():
    pytest.skip("needs a GPU", allow_module_level=True)

from wattline_record.gpu import attention, fused  # noqa: E402
from wattline_record.gpu.experts import Routed  # noqa: E402
from wattline_record.gpu.memory import normal  # noqa: E402


def assert_close(actual: Any, expected: Any) -> None:
    torch.testing.assert_close(actual.float(), expected.float(), atol=0.04, rtol=0.03)


def test_add_rmsnorm() -> None:
    x, residual, gain = normal(5, 1280), normal(5, 1280), normal(1280)
    total = x.float() + residual.float()
    out = fused.add_rmsnorm(x, residual, gain)
    assert_close(residual, total)
    assert_close(out, total / total.square().mean(1, keepdim=True).sqrt() * gain)


def test_silu_mul() -> None:
    x = normal(3, 2 * 2304)
    gate, up = x.float().chunk(2, 1)
    assert_close(fused.silu_mul(x), gate * gate.sigmoid() * up)


def test_the_experts_backward_pass_is_autograds() -> None:
    tokens, hidden, inner, loads = 24, 256, 128, [10, 24, 14]
    owner = torch.arange(2 * tokens, device="cuda") % tokens
    ends = torch.tensor(loads, device="cuda").cumsum(0).int()
    routed = Routed(tokens, 2, 0, owner, ends, torch.ones(2 * tokens, device="cuda"))
    operands = normal(tokens, hidden), normal(3, 2 * inner, hidden, std=0.05), normal(3, hidden, inner, std=0.05)
    x, up, down = (operand.float().requires_grad_() for operand in operands)
    before = torch.cat([rows @ weight.T for rows, weight in zip(x[owner].split(loads), up, strict=True)])
    after = torch.nn.functional.silu(before[:, :inner]) * before[:, inner:]
    y = torch.cat([rows @ weight.T for rows, weight in zip(after.split(loads), down, strict=True)])
    out, gradient = torch.zeros_like(x).index_add(0, owner, y), normal(tokens, hidden, std=0.5)
    assert_close(routed.forward(*operands), out)
    kept = (value.detach().bfloat16() for value in (x[owner], before, after))
    expected = torch.autograd.grad(out, (x, up, down), gradient.float())
    for actual, wanted in zip(routed.backward(gradient, *operands[1:], *kept), expected, strict=True):
        assert_close(actual, wanted)


def test_combine_sums_each_tokens_slots() -> None:
    tokens, first_slot = 7, 3
    y, gates = normal(12, 1280), torch.rand(12, device="cuda")
    owner = torch.arange(first_slot, first_slot + 12, device="cuda") % tokens
    expected = torch.zeros(tokens, 1280, device="cuda").index_add(0, owner, y.float() * gates[:, None])
    assert_close(fused.combine(y, gates, tokens, 4, first_slot), expected)


@pytest.mark.parametrize(("q_len", "window"), [(1, 0), (1, 32), (16, 0), (96, 0), (96, 32)])
def test_queries_are_the_last_positions(q_len: int, window: int) -> None:
    kv_len = 96
    q, k, v = normal(2, q_len, 4, 64), normal(2, kv_len, 2, 64), normal(2, kv_len, 2, 64)
    keys, values = (x.float().repeat_interleave(2, 2) for x in (k, v))
    position = torch.arange(kv_len, device="cuda")
    age = position[-q_len:, None] - position
    scores = torch.einsum("bqhd,bkhd->bhqk", q.float(), keys) / 8
    weights = scores.masked_fill((age < 0) | (age >= (window or kv_len)), -torch.inf).softmax(-1)
    assert_close(attention.attend(q, k, v, "flash2", True, window), torch.einsum("bhqk,bkhd->bqhd", weights, values))


@pytest.mark.parametrize("kv_len", [112, 2000])
def test_mla_decode(kv_len: int) -> None:
    q, cache = normal(2, 32, 576), normal(2, kv_len, 576)
    weights = (q.float() @ cache.float().mT / 192**0.5).softmax(-1)
    assert_close(attention.mla_decode(q, cache, 132), weights @ cache.float()[..., :512])


def test_rope_writes_the_last_cache_slots() -> None:
    heads, kv_heads, dim, kv_len = 4, 2, 96, 5
    qkv, angles = normal(3, (heads + 2 * kv_heads) * dim), normal(kv_len, dim, std=0.5)
    q, k, v = normal(3, heads, dim), normal(3 * kv_len, kv_heads, dim), normal(3 * kv_len, kv_heads, dim)
    fused.rope_and_cache[(3,)](qkv, None, angles, q, k, v, 3, 1, kv_len, 1, kv_len, heads, kv_heads, dim, 8, 64, False)
    parts = qkv.float().view(3, -1, dim)
    (low, high), (cos, sin) = parts.chunk(2, -1), angles[-1].float().chunk(2)
    turned = torch.cat([low * cos - high * sin, high * cos + low * sin], -1)
    assert_close(q, turned[:, :heads])
    assert_close(k[kv_len - 1 :: kv_len], turned[:, heads : heads + kv_heads])
    assert_close(v[kv_len - 1 :: kv_len], parts[:, heads + kv_heads :])
