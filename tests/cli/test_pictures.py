import csv
import json

import pytest

LANGUAGE = {
    "hidden_size": 2048,
    "num_hidden_layers": 4,
    "num_attention_heads": 16,
    "intermediate_size": 8192,
    "vocab_size": 32000,
    "model_type": "llama",
}
TOWER = {"hidden_size": 1024, "num_hidden_layers": 24, "num_attention_heads": 16, "intermediate_size": 4096}


def detail(answer, name):
    return next(line["text"] for line in answer["details"] if line["name"] == name)


@pytest.mark.parametrize(
    ("model", "size", "tokens"),
    [
        ("gemma-3-27b", (3000, 200), 256 + 4),  # always 896 x 896, pooled 4 x 4
        ("qwen3.5-27b", (1024, 768), 32 * 24 + 2),  # a token for 32 x 32 pixels
        ("qwen3.5-27b", (8192, 8192), 16384 + 2),
        ("gemma-4-26b-a4b", (100, 100), 16 * 16 + 2),  # the largest square within 280
        ("llama-4-scout-17b-16e", (336, 336), 144 + 3),
        ("llama-4-scout-17b-16e", (1000, 600), (3 * 2 + 1) * 144 + 6 + 3),  # tiles, a thumbnail, separators
    ],
)
def test_each_family_counts_an_images_tokens(wattline, model, size, tokens):
    answer = wattline.json(f"infer --gpu b200 --tp 2 --model {model} --images 1 --width {size[0]} --height {size[1]}")
    assert detail(answer, "each image").startswith(f"{tokens} ")


def test_a_tower_takes_memory_always_and_time_for_images(wattline, tmp_path):
    vision = TOWER | {"image_size": 336, "patch_size": 14}
    (tmp_path / "blind.json").write_text(json.dumps(LANGUAGE))
    (tmp_path / "seeing.json").write_text(
        json.dumps({"model_type": "llava", "text_config": LANGUAGE, "vision_config": vision})
    )
    ask = f"infer --gpu h100-sxm --mode static --model {tmp_path}"
    blind = wattline.json(f"{ask}/blind.json --input-tokens {100 + 2 * 576}")
    seeing = wattline.json(f"{ask}/seeing.json --input-tokens 100 --images 2")
    matrices = 24 * 12 * 1024**2 + 1024 * 2048 + 2048**2
    assert (seeing["weights_gib"] - blind["weights_gib"]) * 2**30 == pytest.approx(2 * matrices, rel=0.01)
    (tower,) = (row for row in seeing["breakdown"] if row["name"] == "vision tower")
    assert tower["flops"] == pytest.approx(2 * 576 * (2 * matrices + 24 * 4 * 576 * 1024), rel=0.01)
    assert seeing["ttft_ms"] > blind["ttft_ms"] and seeing["tpot_ms"] == blind["tpot_ms"]
    assert "no vision tower" in wattline.refuses(f"{ask}/blind.json --images 1")


@pytest.mark.parametrize(
    ("model", "billions", "tokens"),
    [
        ("flux.1-dev", 11.9, 64 * 64),
        ("sd3.5-medium", 2.47, 64 * 64),
        ("sd3.5-large", 8.15, 64 * 64),
        ("pixart-sigma", 0.611, 64 * 64),
        ("hunyuandit-1.2", 1.5, 64 * 64),
        ("sana1.5-1.6b", 1.6, 32 * 32),
        ("sana1.5-4.8b", 4.72, 32 * 32),
        ("cogvideox-2b", 1.69, 45 * 30 * 13),
        ("cogvideox1.5-5b", 5.57, 85 * 48 * 11),
        ("hunyuanvideo", 12.8, 80 * 45 * 33),
        ("wan2.1-t2v-1.3b", 1.42, 52 * 30 * 21),
        ("wan2.1-t2v-14b", 14.3, 52 * 30 * 21),
    ],
)
def test_shipped_models_have_their_published_sizes(wattline, model, billions, tokens):
    assert wattline.json(f"show model {model}")["parameters"] == pytest.approx(billions * 1e9, rel=0.02)
    answer = wattline.json(f"infer --gpu b200 --model {model}")
    assert detail(answer, "picture").endswith(f" {tokens} latent tokens")
    assert sum(row["time_s"] for row in answer["breakdown"]) == pytest.approx(answer["latency_s"], rel=1e-3)
    assert answer["energy_per_request_j"] == pytest.approx(answer["power_w"] * answer["latency_s"], rel=1e-6)


def denoising(answer, what):
    return sum(row[what] for row in answer["breakdown"] if row["phase"] == "denoising")


def test_steps_and_guidance_multiply_the_transformers_work(wattline):
    tokens, hidden = 4096 + 512, 3072
    step_flops = 57 * tokens * (24 * hidden**2 + 4 * tokens * hidden)
    ask = "infer --gpu h100-sxm --model flux.1-dev --steps 10 --guidance"
    plain, batched, parallel = (wattline.json(ask, guidance) for guidance in ("none", "batched", "parallel"))
    assert denoising(plain, "flops") == pytest.approx(10 * step_flops, rel=0.01)
    assert denoising(batched, "flops") == pytest.approx(20 * step_flops, rel=0.01)
    assert parallel["total_gpus"] == 2 and denoising(parallel, "time_s") == denoising(plain, "time_s")


def test_a_stream_with_a_rolling_cache_keeps_its_pace_and_memory(wattline):
    ask = "infer --gpu h100-sxm --model wan2.1-t2v-1.3b --steps 4 --guidance 0 --block-frames 12"
    short, long = (wattline.json(f"{ask} --cache-frames 24 --frames {frames}") for frames in (1197, 11997))
    assert long["frames_per_s"] == pytest.approx(short["frames_per_s"], rel=0.02)
    assert long["memory_breakdown_bytes"]["KV cache"] == 6 * 1560 * 30 * 2 * 1536 * 2
    assert long["ttft_ms"] < 2 * 1e3 * 12 / long["frames_per_s"]
    assert wattline.json(f"{ask} --frames 597")["frames_per_s"] < 0.7 * short["frames_per_s"]


def test_a_diffusers_folder(wattline, tmp_path):
    (tmp_path / "transformer").mkdir()
    config = {"num_attention_heads": 12, "attention_head_dim": 128, "ffn_dim": 8960, "num_layers": 30}
    (tmp_path / "transformer/config.json").write_text(json.dumps(config | {"_class_name": "WanTransformer3DModel"}))
    shipped = wattline.json("infer --gpu h100-sxm --model wan2.1-t2v-1.3b")
    for path in (tmp_path, tmp_path / "model_index.json"):
        assert wattline.json("infer --gpu h100-sxm --model", path)["latency_s"] == shipped["latency_s"]
    (tmp_path / "transformer/config.json").write_text(json.dumps({"_class_name": "UNet2DConditionModel"}))
    assert "UNet2D" in wattline.refuses("show model", tmp_path)


def test_keys_of_the_wrong_sort_of_model_are_refused(wattline):
    assert "makes no images" in wattline.refuses("infer --gpu h100-sxm --model llama-3.1-8b --steps 4")
    assert "only images" in wattline.refuses("infer --gpu h100-sxm --model flux.1-dev --frames 9")


def test_a_busy_tower_takes_what_it_did_on_a_card(wattline, root):
    model = "gemma-3-12b"
    with (root / "data/traces/vllm/towers.csv").open() as file:
        *_, largest = (row for row in csv.DictReader(file) if row["model"] == model)
    sizes = " ".join(f"--{key} {largest[key]}" for key in ("images", "width", "height"))
    answer = wattline.json(f"infer --gpu h200-sxm --mode static --model {model} --input-tokens 16 {sizes}")
    tower_s = sum(row["time_s"] for row in answer["breakdown"] if row["name"] == "vision tower")
    assert 1e3 * tower_s == pytest.approx(float(largest["measured_tower_ms"]), rel=0.15)
