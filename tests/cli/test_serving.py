"""The main job through the program, with the shipped calibration."""

import pytest
from conftest import Wattline

JOB = "infer --gpu h100-sxm --model llama-3.1-70b --tp 4 --batch 32 --input-tokens 1024 --output-tokens 256"
PARTS = ("prefill_j", "kv_read_j", "next_token_j", "communication_j", "idle_j")


def test_a_calibrated_static_batch_stays_above_the_hardware_floors(wattline: Wattline) -> None:
    answer = wattline.json(*JOB.split(), "--mode", "static")
    assert 1133 < answer["ttft_ms"] < 3000
    assert 11.1 < answer["tpot_ms"] < 25
    assert sum(answer[part] for part in PARTS) == pytest.approx(answer["energy_per_token_j"], rel=1e-6)


def test_one_gpu_is_too_small_and_two_would_do(wattline: Wattline) -> None:
    answer = wattline.json(*JOB.replace("--tp 4", "--tp 1").split())
    assert answer["oom"] == 1
    assert answer["memory_gib_low"] > 2 * 70.55e9 / 2**30
    assert "tp 2 would fit" in answer["message"]


def test_a_router_without_a_shared_expert_has_a_likeness_of_its_own(wattline):
    def experts_bytes(model, key):
        step = f"step --gpu h200-sxm --calibration none --model {model} --batch 64 --q-len 1 --kv-len 128"
        answer = wattline.json(f"{step} --set engine.kernels.{key}_likeness=0.9")
        return next(row["bytes"] for row in answer["breakdown"] if row["name"] == "experts")

    assert experts_bytes("qwen3-30b-a3b", "unshared") < 0.5 * experts_bytes("qwen3-30b-a3b", "routing")
    assert experts_bytes("qwen3.5-35b-a3b", "routing") < 0.5 * experts_bytes("qwen3.5-35b-a3b", "unshared")
