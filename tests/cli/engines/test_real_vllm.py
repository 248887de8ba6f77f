"""The recorder and the scheduler plug-in inside a real vLLM, whose worker is simulated. Skipped without vLLM."""

import csv
import json
import math
import os
import subprocess
import sys
from pathlib import Path

import pytest

pytest.importorskip("vllm")

HERE = Path(__file__).parent
CONFIG = {
    "architectures": ["LlamaForCausalLM"],
    "model_type": "llama",
    "hidden_size": 128,
    "intermediate_size": 256,
    "num_attention_heads": 2,
    "num_hidden_layers": 2,
    "vocab_size": 1024,
    "max_position_embeddings": 8192,
    "torch_dtype": "bfloat16",
}
ON_THE_CPU = (
    "--worker-cls simulated_worker.Worker --distributed-executor-backend uni --enforce-eager "
    "--kv-cache-memory-bytes 200000000 --max-num-batched-tokens 8192"
)
# Stands in for NVML: a card that always draws 400 W. With no visible device, vLLM looks for no Triton driver.
NVML = """
import time, types
from unittest.mock import Mock
NVMLError, NVML_CLOCK_SM, NVML_TEMPERATURE_GPU = OSError, 1, 0
ANSWERS = {
    "Name": "NVIDIA H100 80GB HBM3", "UUID": "", "CudaComputeCapability": (9, 0), "ComputeRunningProcesses": [],
    "MemoryInfo": types.SimpleNamespace(total=81559 << 20), "DriverVersion": "580",
}
def nvmlDeviceGetTotalEnergyConsumption(_):
    return 400e3 * round(time.monotonic(), 1)
def __getattr__(name):
    if not name.startswith("nvml"):
        raise AttributeError(name)
    return Mock(return_value=ANSWERS.get(name.partition("Get")[2], 1980))
"""


def record(wattline, folder, flags, *engine_flags):
    (folder / "model").mkdir()
    (folder / "model/config.json").write_text(json.dumps(CONFIG))
    (folder / "pynvml.py").write_text(NVML)
    paths = os.pathsep.join(map(str, [folder, HERE]))
    environment = {
        "PYTHONPATH": paths,
        "VLLM_TARGET_DEVICE": "cpu",
        "CUDA_VISIBLE_DEVICES": "",
        "STEP_LOG": str(folder / "steps"),
    }
    command = f"record --engine vllm --model model --output out --device 0 --python {sys.executable} {flags}".split()
    done = subprocess.run(
        [wattline.program, *command, f"--engine-args={' '.join([ON_THE_CPU, *engine_flags])}"],
        cwd=folder,
        env=os.environ | environment,
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    with (folder / "out/h100-sxm-vllm.csv").open() as file:
        steps = [tuple(map(int, line.split())) for line in (folder / "steps").read_text().splitlines()]
        return list(csv.DictReader(file)), steps


def test_a_recording_has_the_workers_times_and_is_read_back(wattline, tmp_path):
    rows, _ = record(wattline, tmp_path, "--minutes 0.4 --parts prefix=1,closed=100")
    alone = next(row for row in rows if row["batch"] == "1")
    assert 5 < float(alone["measured_tpot_ms"]) < float(alone["measured_ttft_ms"]) > 5 + 0.02 * 1024
    assert float(alone["measured_power_w"]) == pytest.approx(400, rel=0.1)
    assert {row["status"] for row in wattline.csv("eval", tmp_path / "out/h100-sxm-vllm.csv")} == {"ok"}
    log = tmp_path / f"out/requests/{rows[0]['note'].split(';')[0].split()[-1]}.csv"
    assert wattline.json("replay --gpu h100 --model llama-3.1-8b", log)["prefix_hit_rate"] == 3584 / 4096

    deviations = pytest.importorskip("torch").load(tmp_path / "steps.weights")
    assert deviations["model.layers.0.self_attn.qkv_proj.weight"] == pytest.approx(0.02, rel=0.05)
    assert deviations["model.layers.0.mlp.down_proj.weight"] == pytest.approx(0.02 / math.sqrt(4), rel=0.05)


@pytest.mark.parametrize("scheduling", ["--async-scheduling", "--no-async-scheduling"])
def test_the_plug_in_holds_the_gap(wattline, tmp_path, scheduling):
    keys = json.dumps({"wattline": {"gpu": "h100-sxm", "model": "llama-3.1-8b", "max_gap_ms": 30}})
    plug_in = f"--scheduler-cls wattline.vllm.Scheduler --additional-config '{keys}' {scheduling}"
    _, steps = record(wattline, tmp_path, "--minutes 0.1 --parts varied", plug_in)
    beside_decoding = [tokens for tokens, decoding in steps if decoding > 0]
    assert 600 < max(beside_decoding[len(beside_decoding) // 2 :]) <= (30 - 5) / 0.02


def test_rates_follow_the_queue_that_was_recorded_first(wattline, tmp_path):
    (queue, first, *_), _ = record(wattline, tmp_path, "--minutes 0.4 --parts rate")
    most = float(queue["measured_tokens_per_s"]) / 128
    assert (queue["mode"], first["mode"]) == ("offline", "rate")
    assert float(first["rate"]) == pytest.approx(0.6 * most, rel=0.06)
