"""Work that waits for the host, against arithmetic on the profile's own times."""

import csv

import pytest

BARE = "--gpu h200-sxm --calibration none --engine-version 0.26"
NO_SCHEDULING = "--set engine.host.step=0 --set engine.host.sequence=0"
ONLY_EXPERT_LAYERS = (
    "--model qwen3-30b-a3b --set engine.host.launch=0 --set engine.host.compiled_layer=0 --set engine.host.overlap=1 "
    "--set engine.host.graph_piece=0 --set engine.host.expert_layer=5ms --set engine.server.request=0 "
    "--set engine.server.prompt_token=0"
)
LOG = "arrival_s,input_tokens,output_tokens\n"


def test_scheduling_and_launching_share_a_thread(wattline):
    step = f"step {BARE} {ONLY_EXPERT_LAYERS} --q-len 1024 --set engine.host.sequence=0 --set engine.host.step=20ms"
    assert wattline.json(step)["latency_ms"] == pytest.approx(48 * 5 + 20, rel=1e-3)


def test_compiled_layers_cost_the_host_only_past_the_graphs(wattline):
    step = f"step {BARE} {NO_SCHEDULING} --model llama-3.1-8b --set engine.host.compiled_layer=10ms "
    step += "--set engine.host.launch=0 --q-len"
    assert wattline.json(f"{step} 513")["latency_ms"] == pytest.approx(32 * 10, rel=1e-3)
    assert wattline.json(f"{step} 512")["latency_ms"] < 20
    assert wattline.json(f"{step} 513 --cuda-graph 0")["latency_ms"] < 20


def test_a_shared_expert_costs_the_host_a_call_of_its_own(wattline):
    step = f"step {BARE} {NO_SCHEDULING} {ONLY_EXPERT_LAYERS} --set engine.host.shared_expert=1ms --q-len 1024"
    assert wattline.json(step)["latency_ms"] == pytest.approx(48 * 5, rel=1e-3)
    assert wattline.json(f"{step} --model glm-4.7-flash")["latency_ms"] == pytest.approx(46 * 6, rel=1e-3)


def replayed(wattline, tmp_path, requests, flags=""):
    path = tmp_path / "requests.csv"
    wattline.json(
        f"replay - {BARE} {NO_SCHEDULING} {ONLY_EXPERT_LAYERS} {flags} --per-request", path, stdin=LOG + requests
    )
    with path.open(newline="") as file:
        return sorted(csv.DictReader(file), key=lambda row: int(row["line"]))


def test_a_prompt_is_launched_while_the_decode_step_before_it_runs(wattline, tmp_path):
    """Its step also decodes, and the host starts it one step early, so the first request loses two steps less."""
    (alone,) = replayed(wattline, tmp_path, "0,16,201\n")
    beside, _ = replayed(wattline, tmp_path, "0,16,201\n0.3,1024,1\n")
    lost_ms = 200 * (float(beside["tpot_ms"]) - float(alone["tpot_ms"]))
    assert lost_ms == pytest.approx(48 * 5 - 2 * float(alone["tpot_ms"]), abs=0.5)


@pytest.mark.parametrize(("layout", "steps"), [("", 2), ("--tp 2", 1)])
def test_a_first_token_waits_for_the_next_launch_unless_workers_make_it(wattline, tmp_path, layout, steps):
    first, second = replayed(
        wattline, tmp_path, "0,1024,4\n0,1023,4\n", f"--token-budget 1024 --set engine.host.worker=0 {layout}"
    )
    assert float(first["ttft_ms"]) == pytest.approx(steps * 48 * 5, rel=1e-3)
    assert float(second["ttft_ms"]) == pytest.approx(2 * 48 * 5, rel=1e-3)


def test_a_closed_loop_costs_steps_on_both_sides_of_the_graph_limit(wattline):
    """The mean step with prompts has about 530 tokens, and yet half of them replay a graph."""
    ask = f"{BARE} {ONLY_EXPERT_LAYERS} --batch 128 --requests 2560 --input-tokens 256 --output-tokens 128 "
    ask += "--input-cv 0.8 --output-cv 0.6"
    assert wattline.json(f"infer {ask}")["tpot_ms"] == pytest.approx(wattline.json(f"replay {ask}")["tpot_ms"], rel=0.2)


def test_a_prompts_recurrent_layers_are_launched_even_in_a_graph(wattline):
    step = f"step {BARE} {NO_SCHEDULING} --model nemotron-3-nano-30b-a3b --set engine.host.recurrent_layer=10ms"
    assert wattline.json(f"{step} --q-len 128")["latency_ms"] == pytest.approx(23 * 10 + 52 * 0.15, rel=0.01)
    assert wattline.json(f"{step} --q-len 1 --kv-len 128")["latency_ms"] < 10


def test_a_draft_model_runs_in_pieces_and_in_step_only_in_older_vllm(wattline):
    infer = (
        "infer --gpu h200-sxm --calibration none --mode static --model llama-3.1-8b --draft-model llama-3.2-1b "
        "--draft-tokens 3 --accepted-tokens 2 --input-tokens 128 --output-tokens 513 --set engine.host.graph_piece=2ms "
        "--set engine.host.step=10ms --set engine.host.sequence=0 --engine-version"
    )
    pieces_ms = 3 * 16 * 2
    for version in ("0.26", "0.30"):
        assert wattline.json(f"{infer} {version}")["tpot_ms"] == pytest.approx((pieces_ms + 10) / 2, rel=0.01)
    quick = infer.replace("piece=2ms", "piece=0").replace("step=10ms", "step=1ms")
    in_step, ahead = (wattline.json(f"{quick} {version}")["tpot_ms"] for version in ("0.26", "0.30"))
    assert in_step - ahead == pytest.approx(0.98 * 1 / 2, rel=0.01)
    assert wattline.json(f"{infer} 0.36")["tpot_ms"] < 6


def test_a_replay_waits_for_the_draft_too(wattline, root):
    log = root / "data/traces/vllm/requests/h200-llama8b-draft-00.csv"
    flags = "--model llama-3.1-8b --draft-model llama-3.2-1b --accepted-tokens 2 --set engine.host.graph_piece=2ms"
    answer = wattline.json(f"replay {BARE} {NO_SCHEDULING} {flags} --clients 1", log)
    assert answer["tpot_ms"] == pytest.approx(3 * 16 * 2 / 2, rel=0.02)


def test_a_towers_launches_are_paid_once_for_all_its_images(wattline):
    def ttft_ms(images, layer):
        flags = f"--images {images} --set engine.host.tower_layer={layer}"
        return wattline.json(f"infer {BARE} --mode static --model gemma-3-12b --input-tokens 16 {flags}")["ttft_ms"]

    for images in (1, 4):
        assert ttft_ms(images, "20ms") - ttft_ms(images, "10ms") == pytest.approx(27 * 10, rel=0.01)


def test_transformers_looped_over_its_experts_before_release_5(wattline):
    train = "train --gpu h200-sxm --calibration none --framework hf --model qwen3-30b-a3b --set model.layers=8"
    loop_s = 8 * 128 * 2 * 100e-6
    assert wattline.json(f"{train} --framework-version 4.57")["step_time_s"] > loop_s
    assert wattline.json(train)["step_time_s"] < loop_s
