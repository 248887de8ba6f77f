"""Shared prefixes, frontiers, limits on power, and plans from a log."""

import itertools
import random

import pytest

LLAMA = "--gpu h100-sxm --model llama-3.1-8b"
TOKEN_BYTES = 32 * 2 * 8 * 128 * 2


def test_a_shared_prefix_is_stored_once(wattline):
    answer = wattline.json(
        f"infer {LLAMA} --mode static --batch 32 --input-tokens 30000 --shared-prefix-tokens 28000 --output-tokens 1"
    )
    assert answer["memory_breakdown_bytes"]["KV cache"] / TOKEN_BYTES == pytest.approx(92_000 + 32, abs=32)


def test_a_hit_removes_prefill_energy_and_leaves_the_reads(wattline):
    cold, warm = (
        wattline.json(f"infer {LLAMA} --mode static --batch 8 --input-tokens 8k --prefix-hit-rate", hit)
        for hit in (0, 0.9)
    )
    assert warm["prefill_j"] < 0.2 * cold["prefill_j"]
    assert warm["kv_read_j"] == pytest.approx(cold["kv_read_j"], rel=1e-9)


def test_a_pruned_frontier_is_the_exhaustive_one(wattline):
    def points(*flags):
        choices = wattline.json_lines("plan infer --gpu h200-sxm --model qwen3-30b-a3b --frontier --max-gpus 4", *flags)
        return sorted((choice["tokens_per_s_per_user"], choice["tokens_per_s_per_gpu"]) for choice in choices)

    pruned = points()
    assert len(pruned) > 5 and pruned == points("--exhaustive")
    assert all(slow[1] > fast[1] for slow, fast in itertools.pairwise(pruned))


def test_a_power_budget_is_kept(wattline):
    best = wattline.json_lines(f"plan infer {LLAMA} --maximize throughput --max-power-w 20kW --max-tpot-ms 30")[0]
    assert 15e3 < best["power_w"] * best["total_gpus"] <= 20e3


def test_a_plan_from_a_log_holds_in_its_replay(wattline):
    log, limits = "examples/replay/chat.csv", "--max-ttft-p99-ms 260"
    best = wattline.json_lines(f"plan infer --gpu l40s --model llama-3.2-3b --trace {log} {limits} --minimize gpus")[0]
    layout = [
        f"--{key}={best[key]}"
        for key in ("tp", "pp", "replicas", "prefill_tp", "prefill_pp", "prefill_replicas")
        if best.get(key)
    ]
    assert wattline.json(f"replay {log} --gpu l40s --model llama-3.2-3b", *layout)["ttft_p99_ms"] <= 260


def test_replicas_follow_a_daily_curve(wattline):
    ask = f"replay {LLAMA} --rate 30 --daily-peak 1.9 --day-s 600 --startup-s 10"
    fixed, scaled = wattline.json(f"{ask} --replicas 6"), wattline.json(f"{ask} --max-replicas 6")
    assert scaled["completed"] == fixed["completed"] == 30 * 600
    assert scaled["energy_j"] < fixed["energy_j"]


PREFILL = "step --model llama-3.1-8b --q-len 4096 --batch 2"


def test_a_limit_above_the_settled_clock_changes_nothing(wattline):
    free = wattline.json(f"{PREFILL} --gpu h100-sxm")
    limited = wattline.json(f"{PREFILL} --gpu h100-sxm --clock-limit-mhz", free["clock_mhz"] + 15)
    assert free["clock_mhz"] < 1950
    assert [limited["latency_ms"], limited["energy_j"]] == pytest.approx(
        [free["latency_ms"], free["energy_j"]], rel=1e-3
    )


@pytest.mark.parametrize(
    ("gpu", "rated_w"), [("h100-sxm", 700), ("a100-sxm-80gb", 400), ("rtx-4090", 450), ("b200", 1000)]
)
def test_a_lower_limit_never_raises_power_or_shortens_time(wattline, gpu, rated_w):
    limits = {
        "power-limit-w": [rated_w * share / 20 for share in range(20, 9, -1)],
        "clock-limit-mhz": range(1400, 500, -50),
    }
    for step in (PREFILL, "step --model llama-3.1-8b --batch 8 --kv-len 2k"):
        for flag, values in limits.items():
            for high, low in itertools.pairwise(
                wattline.csv(f"{step} --gpu {gpu} --{flag}", ",".join(map(str, values)))
            ):
                assert float(low["power_w"]) <= float(high["power_w"]) and float(low["latency_ms"]) >= float(
                    high["latency_ms"]
                )


def test_arithmetic_takes_least_energy_at_a_clock_between_the_ends(wattline):
    rows = wattline.csv(f"{PREFILL} --gpu h100-sxm --clock-limit-mhz", ",".join(map(str, range(400, 2000, 100))))
    energies_j = [float(row["energy_j"]) for row in rows]
    assert min(energies_j) < 0.95 * min(energies_j[0], energies_j[-1])


def test_the_closed_form_stays_near_replay_over_random_layouts_and_loads(wattline):
    draw, errors = random.Random(7), []
    while len(errors) < 120:
        model, layouts = draw.choice(
            [
                ("llama-3.1-8b", ["", "--tp 2", "--pp 2", "--dp 2"]),
                ("qwen3-32b", ["--tp 2", "--tp 4", "--tp 2 --pp 2", "--tp 2 --prefill-replicas 1"]),
                ("qwen3-30b-a3b", ["", "--tp 2 --ep 2", "--dp 2 --ep 2"]),
                ("gpt-oss-120b", ["--tp 2", "--dp 4 --ep 4"]),
            ]
        )
        ask = (
            f"--gpu {draw.choice(['h100-sxm', 'h200-sxm', 'b200'])} --model {model} {draw.choice(layouts)} --mode rate "
            f"--engine {draw.choice(['vllm', 'sglang', 'trtllm'])} --input-tokens {draw.choice([256, 1024, 4096])} "
            f"--output-tokens {draw.choice([64, 256])} --input-cv 0.5 --output-cv 0.5"
        )
        rate = wattline.json(f"infer {ask} --rate 0.01")["max_rate"] * draw.uniform(0.1, 0.8)
        replayed = wattline.json(f"replay {ask} --rate {rate} --requests 4000")
        errors.append(wattline.json(f"infer {ask} --rate {rate}")["tpot_ms"] / replayed["tpot_ms"])
        assert 0.5 < errors[-1] < 2, f"{ask} --rate {rate}"
    print(f"{sum(abs(ratio - 1) <= 0.1 for ratio in errors)} of {len(errors)} within 10%")
    assert sum(abs(ratio - 1) <= 0.1 for ratio in errors) >= 0.85 * len(errors)


def test_a_batch_that_strays_past_the_graphs_stays_there(wattline):
    """TensorRT-LLM captures batches up to 128. At the higher rate about 100 would run, if none ever passed that."""
    ask = (
        "--gpu b200 --model llama-3.1-8b --tp 2 --engine trtllm --mode rate --input-tokens 1024 --output-tokens 256 "
        "--input-cv 0.5 --output-cv 0.5 --rate"
    )
    calm, trapped = (wattline.json(f"infer {ask} {rate}")["tpot_ms"] for rate in (30, 46))
    assert trapped > 2 * calm
    assert trapped == pytest.approx(wattline.json(f"replay {ask} 46 --requests 12000")["tpot_ms"], rel=0.15)


@pytest.mark.parametrize("replicas", [1, 2])
def test_clients_without_a_log_all_run_at_once(wattline, replicas):
    ask = f"replay {LLAMA} --replicas {replicas} --requests 640"
    by_clients = wattline.json(f"{ask} --clients {32 * replicas}")
    assert 28 < by_clients["mean_batch"] <= 32
    assert by_clients == wattline.json(f"{ask} --batch 32")


@pytest.mark.parametrize(("model", "tokens"), [("gemma-3-27b", 4096), ("nemotron-3-nano-30b-a3b", 256)])
def test_a_replay_keeps_to_pools_of_fixed_shares(wattline, model, tokens):
    ask = f"--gpu h100-sxm --model {model} --engine sglang --mode offline --input-tokens {tokens} --requests 4000"
    fitting = wattline.json(f"infer {ask}")["running"]
    assert wattline.json(f"replay {ask}")["mean_batch"] == pytest.approx(fitting, rel=0.15)


@pytest.mark.parametrize("mode", ["continuous", "static"])
def test_dense_ranks_without_a_request_only_wait(wattline, mode):
    one, eight = (wattline.json(f"infer {LLAMA} --mode {mode} --batch 1 --dp {dp}")["power_w"] for dp in (1, 8))
    waiting_w = wattline.json(f"infer {LLAMA} --mode rate --rate 0.000001")["power_w"]
    assert 8 * eight == pytest.approx(one + 7 * waiting_w, rel=0.02)


def test_prompts_that_go_first_hold_up_a_short_output(wattline):
    ask = f"{LLAMA} --engine sglang --mode rate --rate 0.8 --input-tokens 16000 --output-tokens 32"
    replayed = wattline.json(f"replay {ask} --requests 6000")
    assert wattline.json(f"infer {ask}")["tpot_ms"] == pytest.approx(replayed["tpot_ms"], rel=0.2)


def test_a_batch_that_the_graphs_hold_is_not_costed_beyond_them(wattline):
    ask = (
        "--gpu h200-sxm --model qwen3-32b --tp 2 --prefill-replicas 1 --engine sglang --mode rate --rate 37 "
        "--input-tokens 256 --output-tokens 256"
    )
    replayed = wattline.json(f"replay {ask} --requests 6000")
    assert wattline.json(f"infer {ask}")["tpot_ms"] == pytest.approx(replayed["tpot_ms"], rel=0.1)
