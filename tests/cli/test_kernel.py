"""The kernel command: its keys, explanations, tiles and refusals."""

from __future__ import annotations

import csv
from typing import Any

import pytest
from conftest import Wattline

H100 = "kernel --gpu h100-sxm"
SQUARE = f"{H100} --op gemm --m 4096 --n 4096 --k 4096"
ATTENTION = f"{H100} --op attention --heads 32 --kv-heads 8"
EXPERTS = f"{H100} --op moe --hidden 4096 --intermediate 14336 --experts 8"
SQUARE_CEILING_US = 2 * 4096**3 / 989.4e6


def details(answer: dict[str, Any]) -> dict[str, str]:
    return {detail["name"]: detail["text"] for detail in answer["details"]}


@pytest.mark.parametrize(
    "keys",
    [
        "gemm --m 1 --n 1 --k 1",
        "gemm --m 2147483647 --n 2147483647 --k 2147483647 --batch 1e9",
        "attention --heads 8 --q-len 512 --scores sigmoid --mask-density 0.3 --v-head-dim 64",
        "attention --heads 8 --q-len 4096 --kv-len 77 --causal 0",
        "attention_backward --heads 8 --kv-len 2k",
        "mla_prefill --heads 16 --q-len 1024",
        "mla_decode --heads 128 --kv-len 8k --kv-dtype fp8",
        "moe --tokens 7 --hidden 2880 --intermediate 2880 --experts 32 --top-k 4 --dtype mxfp4",
        *(f"{op} --tokens 64 --hidden 4096" for op in ["rmsnorm", "softmax", "silu_mul", "copy"]),
        "all_reduce --ranks 16 --bytes 64MiB",
    ],
)
def test_every_operator_is_answered_and_explained(wattline: Wattline, keys: str) -> None:
    answer = wattline.json(f"{H100} --explain --op {keys}")
    assert 0 < answer["ceiling_us"] <= answer["latency_us"]
    assert answer["latency_us_low"] <= answer["latency_us"] <= answer["latency_us_high"]
    assert 70 <= answer["power_w"] <= 700
    assert answer["energy_j"] == pytest.approx(answer["power_w"] * answer["latency_us"] / 1e6)
    assert "ceiling" in details(answer)


def test_explain_shows_pipelines_and_the_ceiling(wattline: Wattline) -> None:
    answer = wattline.json(f"{SQUARE} --explain")
    assert answer["ceiling_us"] == pytest.approx(SQUARE_CEILING_US)
    shown = details(answer)
    assert {"tile", "waves", "tensor", "fma", "exp", "shared", "l2", "dram"} <= shown.keys()
    assert shown["ceiling"].startswith("139 us")


def test_a_measurement_gives_headroom_and_changes_nothing(wattline: Wattline) -> None:
    answer = wattline.json(SQUARE, "--measured-latency-us", 2 * SQUARE_CEILING_US)
    assert details(answer)["to the ceiling"].startswith("50% of its time")
    assert answer["latency_us"] == wattline.json(SQUARE)["latency_us"]
    assert "beats the hardware" in wattline.run(SQUARE, "--measured-latency-us", 100).stdout


def test_tiles_are_costed_and_ranked(wattline: Wattline) -> None:
    usual = wattline.json(f"{SQUARE} --explain")
    tile = details(usual)["tile"]
    assert wattline.json(SQUARE, "--tile", tile)["latency_us"] == pytest.approx(usual["latency_us"])
    small = wattline.json(f"{SQUARE} --tile 32x32x64")
    assert small["waves"] == pytest.approx(128 * 128 / 132)
    assert small["latency_us"] > 2 * usual["latency_us"]

    ranked = details(wattline.json(f"{SQUARE} --tile all"))
    names = list(ranked)
    assert "library's choice" in ranked[tile]
    assert names.index("128x128x64") < names.index("64x64x64") < names.index("16x32x64")


def test_a_loop_throttles_and_a_launch_adds_time(wattline: Wattline) -> None:
    burst, loop = wattline.json(SQUARE), wattline.json(f"{SQUARE} --sustained")
    capped = wattline.json(f"{SQUARE} --power-limit-w 350")
    assert burst["latency_us"] < loop["latency_us"] < capped["latency_us"]
    assert capped["power_w"] <= 350
    assert wattline.json(f"{SQUARE} --cuda-graph 0")["latency_us"] > burst["latency_us"] + 2


def test_warnings(wattline: Wattline) -> None:
    assert "ignores heads" in wattline.json(f"{SQUARE} --heads 8")["message"]
    assert "multiplies in bf16" in wattline.json(f"{SQUARE} --dtype nvfp4")["message"]
    assert "operands take" in wattline.json(f"{H100} --op copy --tokens 1e6 --hidden 1e6")["message"]


@pytest.mark.parametrize(
    ("line", "says"),
    [
        (H100, "op is missing"),
        (f"{H100} --op gemm --m 1 --n 1", "k is missing"),
        (ATTENTION, "kv_len is missing"),
        (f"{ATTENTION} --q-len 9 --kv-len 8", "counts the new tokens"),
        (f"{ATTENTION} --q-len 9 --kv-heads 5", "does not divide 32"),
        (f"{EXPERTS} --tokens 1 --top-k 9", "try 1 to 8"),
        (f"{EXPERTS} --tokens 1 --top-k 2 --routing zipf", "power_law"),
        (f"{EXPERTS} --tokens 1 --top-k 2 --tile all", "no tile"),
        (f"{SQUARE} --tile 128", "MxNxK"),
        (f"{SQUARE} --tile 128x128x1024", "shared memory"),
        (f"{SQUARE} --tile 512x512x16", "sums"),
        (f"{H100} --op all_reduce --ranks 2 --nodes 3 --bytes 8", "exceeds the 2 ranks"),
    ],
)
def test_refusals(wattline: Wattline, line: str, says: str) -> None:
    assert says in wattline.refuses(line)


@pytest.mark.parametrize(
    ("shape", "forward_flops"),
    [
        ("moe --tokens 8192 --hidden 2048 --intermediate 768 --experts 128 --top-k 8", 6 * 8192 * 8 * 2048 * 768),
        ("delta_rule --q-len 8192 --heads 32", 8192 * 32 * (4 * 64 * 256 + 6 * 128 * 128)),
    ],
)
def test_a_backward_pass_has_two_products_for_each(wattline, shape, forward_flops):
    forward, backward = (wattline.json(f"kernel --gpu h200-sxm --op {shape} --backward {flag}") for flag in (0, 1))
    assert backward["breakdown"][0]["flops"] == pytest.approx(2 * forward_flops)
    assert 1.5 < backward["latency_us"] / forward["latency_us"] < 4


@pytest.mark.parametrize("gpu", ["h100-sxm", "b200", "gb300"])
@pytest.mark.parametrize("backend", ["vllm", "sglang", "trtllm"])
def test_an_engines_norm_is_about_as_quick_as_the_recorded_fused_one(wattline, root, gpu, backend):
    with (root / "data/traces/h100-sxm-kernels-2.csv").open() as file:
        fused = [row for row in csv.DictReader(file) if (row["op"], row["backend"]) == ("rmsnorm", "triton")]
    row = max((row for row in fused if int(row["tokens"]) <= 16), key=lambda row: int(row["hidden"]))
    sizes = f"--tokens {row['tokens']} --hidden {row['hidden']} --residual"
    answer = wattline.json(f"kernel --gpu {gpu} --backend {backend} --op rmsnorm {sizes}")
    assert answer["latency_us"] == pytest.approx(float(row["measured_latency_us"]), rel=0.5)


def test_machete_takes_as_long_for_one_row_as_for_its_tile_of_16(wattline):
    ask = "kernel --gpu h200-sxm --backend vllm --op gemm --dtype int4 --n 12288 --k 4096 --m"
    one, sixteen = (wattline.json(ask, rows) for rows in (1, 16))
    assert one["latency_us"] == sixteen["latency_us"]
    assert one["tflops"] * one["latency_us"] == pytest.approx(2 * 12288 * 4096 / 1e6, rel=1e-3)


def test_vllms_triton_attention_runs_prompts_on_small_tiles(wattline):
    ask = f"{ATTENTION} --kernel triton --calibration none --causal --q-len 8192 --kv-len 8192 --backend"
    assert wattline.json(ask, "vllm")["latency_us"] > 1.5 * wattline.json(ask, "sglang")["latency_us"]
