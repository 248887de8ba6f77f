"""Training from the command line: the main example, timelines, recorded runs and the published comparisons."""

import json
import statistics
from itertools import pairwise
from pathlib import Path
from typing import Any

import pytest
from conftest import Wattline

LARGE = "train --gpu h100-sxm --model llama-3.1-70b --gpus 512 --tp 4 --pp 4 --global-batch 1024 --seq-len 8192"
SMALL = "train --gpu h100-sxm --model llama-3.1-8b --gpus 8 --pp 4 --global-batch 16 --seq-len 4096"


def test_the_main_example_fits(wattline: Wattline) -> None:
    answer = wattline.json(LARGE)
    floor_s = 6 * 69.5e9 * 1024 * 8192 / (512 * 989.4e12)
    assert answer["oom"] == 0
    assert floor_s < answer["step_time_s"] < 3 * floor_s
    assert answer["tokens_per_s_per_gpu"] == pytest.approx(1024 * 8192 / 512 / answer["step_time_s"])
    assert answer["mfu"] < answer["mfu_full"] < 0.6
    table = wattline.run(LARGE).stdout
    for label in ("step time", "MFU, causal attention", "MFU, full attention", "memory", "energy per token"):
        assert label in table


def test_a_run_has_a_length_and_a_price(wattline: Wattline) -> None:
    answer = wattline.json(f"{LARGE} --train-tokens 1T --price-per-gpu-hour 2")
    hours = 1e12 / answer["tokens_per_s_per_gpu"] / 3600 / answer["goodput"]
    assert answer["gpu_hours"] == pytest.approx(hours)
    assert answer["run_days"] == pytest.approx(hours / 512 / 24)
    assert answer["run_cost"] == pytest.approx(2 * hours)


def slices(wattline: Wattline, flags: str, path: Path) -> tuple[float, list[Any]]:
    step_s = wattline.json(f"{SMALL} {flags} --timeline", path)["step_time_s"]
    events = json.loads(path.read_text(encoding="utf-8"))["traceEvents"]
    return step_s, [event for event in events if event["ph"] == "X"]


@pytest.mark.parametrize(
    ("flags", "passes"), [("", 2), ("--schedule gpipe", 2), ("--vpp 2", 4), ("--schedule zero-bubble", 3)]
)
def test_a_timeline_is_the_step(wattline: Wattline, tmp_path: Path, flags: str, passes: int) -> None:
    step_s, events = slices(wattline, flags, tmp_path / "step.json")
    assert max(event["ts"] + event["dur"] for event in events) == pytest.approx(step_s * 1e6, rel=0.03)
    for stage in range(1, 5):
        track = [event for event in events if event["tid"] == stage and event["cat"] != "block"]
        assert sum(event["cat"] != "step" for event in track) == 8 * passes
        assert all(a["ts"] + a["dur"] <= b["ts"] for a, b in pairwise(track))


def test_a_timeline_shows_the_layers_of_the_first_micro_batch(wattline: Wattline, tmp_path: Path) -> None:
    _, events = slices(wattline, "", tmp_path / "step.json")
    outer, *inner = [event for event in events if event["tid"] == 4 and event["cat"] != "step"][:10]
    assert outer["name"] == "forward 1"
    assert [event["name"] for event in inner] == [*(f"layer {n}" for n in range(25, 33)), "head and loss"]
    assert all(outer["ts"] <= event["ts"] <= outer["ts"] + outer["dur"] - event["dur"] for event in inner)


def test_the_closed_form_gives_the_recorded_memory(wattline: Wattline) -> None:
    rows = wattline.csv("eval data/traces/h100-sxm-train.csv --calibration none")
    assert [row["oom"] for row in rows] == [row["measured_oom"] for row in rows]
    ran = [row for row in rows if row["measured_oom"] == "0"]
    errors = [abs(float(row["memory_gib"]) / float(row["measured_memory_gib"]) - 1) for row in ran]
    assert statistics.mean(errors) < 0.02


def test_peft_keeps_a_copy_of_its_input_for_each_adapter(wattline):
    """Keys, values and the MLP's second half share another matrix's input, and attention keeps its own output."""
    train = "train --gpu h200-sxm --calibration none --framework hf --model llama-3.1-8b --finetune lora --seq-len 4096"
    with_copies, shared = (
        wattline.json(f"{train} --set framework.memory.adapters_copy_inputs={flag}")["memory_gib"] for flag in (1, 0)
    )
    assert (with_copies - shared) * 2**30 == pytest.approx(32 * 4 * 4096 * 4096 * 2, rel=0.04)
