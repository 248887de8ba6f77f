"""llama.cpp's own kernels, against arithmetic on the profile's rates."""

import pytest

# So slow that neither memory nor launches matter.
SLOW = "step --engine llama.cpp --calibration none --dtype fp16 --set engine.kernels.gemv_bytes_per_clock=0.05"
M2_ULTRA_BYTES_PER_S = 0.05 * 76 * 1398e6


def part(wattline, command, name):
    return next(row for row in wattline.json(command)["breakdown"] if row["name"] == name)


def test_further_rows_repeat_part_of_the_work_up_to_eight(wattline):
    ask = f"{SLOW} --gpu apple-m2-ultra --model llama-3.1-8b --set engine.factor.matmul=1 --batch"
    weights = 32 * 4096 * 14336
    for rows in (1, 8):
        expected_s = weights * (2 + 0.25 * (rows - 1)) / M2_ULTRA_BYTES_PER_S
        assert part(wattline, f"{ask} {rows}", "mlp_down")["time_s"] == pytest.approx(expected_s, rel=0.02)
    assert part(wattline, f"{ask} 9", "mlp_down")["time_s"] == pytest.approx(expected_s, rel=0.02)


def test_each_token_reads_its_own_experts(wattline):
    ask = f"{SLOW} --gpu apple-m2-ultra --model qwen3-30b-a3b --batch 16"
    expected_s = 16 * 48 * 8 * 3 * 2048 * 768 * 2 / M2_ULTRA_BYTES_PER_S
    assert part(wattline, ask, "experts")["time_s"] == pytest.approx(expected_s, rel=0.03)


def test_each_head_reads_the_cache_on_a_mac_alone(wattline):
    ask = f"{SLOW} --model llama-3.1-8b --kv-len 8192 --gpu"
    expected_s = 0.33 * 32 * 32 * 8192 * 256 * 2 / M2_ULTRA_BYTES_PER_S
    assert part(wattline, f"{ask} apple-m2-ultra", "attention")["time_s"] == pytest.approx(expected_s, rel=0.02)
    assert part(wattline, f"{ask} rtx-4090", "attention")["time_s"] < expected_s / 50


def test_latent_attention_is_absorbed_for_prompts_too(wattline):
    ask = "step --gpu gb10 --model deepseek-v2-lite --q-len 512 --engine"
    pairs = 27 * 16 * 512 * 513 / 2
    assert part(wattline, f"{ask} llama.cpp", "attention")["flops"] == pytest.approx(pairs * 2 * (576 + 512), rel=0.01)
    assert part(wattline, f"{ask} vllm", "attention")["flops"] == pytest.approx(pairs * 2 * (192 + 128), rel=0.01)
