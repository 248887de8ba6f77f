"""Work that waits for the host, against arithmetic on the profile's own times."""

import pytest

BARE = "--gpu h200-sxm --calibration none --engine-version 0.26"
NO_SCHEDULING = "--set engine.host.step=0 --set engine.host.sequence=0"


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
    assert wattline.json(f"{infer} 0.26")["tpot_ms"] == pytest.approx((pieces_ms + 10) / 2, rel=0.01)
    assert wattline.json(f"{infer} 0.30")["tpot_ms"] == pytest.approx((pieces_ms + 0.2) / 2, rel=0.01)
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
