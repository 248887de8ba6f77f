"""Waits and percentiles under open arrivals, against queueing theory and against replays."""

import math
import random
import statistics

import pytest


def test_the_wait_for_a_slot_follows_erlangs_formula(wattline):
    """The host takes 100 ms for any step, so each of eight slots holds a request for ten seconds."""
    ask = (
        "infer --gpu h100-sxm --model llama-3.2-1b --calibration none --mode rate --input-tokens 16 "
        "--output-tokens 100 --output-cv 1 --set engine.host.step=100ms --set engine.host.sequence=0 --max-running"
    )
    for offered in (4, 6, 7):
        queued = offered**8 / math.factorial(8) / (1 - offered / 8)
        chance = queued / (queued + sum(offered**k / math.factorial(k) for k in range(8)))
        capped, free = (wattline.json(f"{ask} {slots} --rate {offered / 10}")["ttft_ms"] for slots in (8, 256))
        assert (capped - free) / 1e3 == pytest.approx(chance * 10 / (8 - offered), rel=0.1)


@pytest.mark.parametrize("model", ["llama-3.1-8b", "qwen3-30b-a3b"])
def test_the_percentiles_stay_near_replay(wattline, model):
    draw, errors = random.Random(3), {"tpot_p99_ms": [], "ttft_p99_ms": []}
    for _ in range(20):
        spread = draw.choice([0, 0.5, 1])
        ask = (
            f"--gpu h200-sxm --model {model} --mode rate --input-tokens {draw.choice([128, 1024, 8192])} "
            f"--output-tokens {draw.choice([64, 256])} --input-cv {spread} --output-cv {spread}"
        )
        rate = wattline.json(f"infer {ask} --rate 0.01")["max_rate"] * draw.uniform(0.1, 0.7)
        closed = wattline.json(f"infer {ask} --rate {rate}")
        replayed = wattline.json(f"replay {ask} --rate {rate} --requests 6000")
        for name, found in errors.items():
            found.append(abs(closed[name] / replayed[name] - 1))
    assert statistics.median(errors["tpot_p99_ms"]) < 0.10
    assert statistics.median(errors["ttft_p99_ms"]) < 0.18


def test_no_stall_outlasts_a_prompt_for_every_slot(wattline):
    ask = (
        "infer --gpu a100-sxm-80gb --model qwen3-32b --engine sglang --mode rate --input-tokens 512 "
        "--output-tokens 2 --input-cv 1 --output-cv 1 --max-running 32 --rate"
    )
    most = wattline.json(f"{ask} 0.001")["max_rate"]
    assert wattline.json(f"{ask} {0.98 * most}")["tpot_p99_ms"] < 3 * 32 / most * 1e3
