"""Times vLLM's vision towers alone on a card, with random weights, as CSV. Run it with calibrate/recorder on the path:

    python3 tests/bench/towers.py CONFIG.json...

A time is the median of five calls, from pixels on the card to the features that the language model reads.
"""

import csv
import gc
import json
import sys
import tempfile
import time
import traceback
from pathlib import Path
from statistics import median

import torch
import wattline_record.serving.vllm_worker  # noqa: F401 (its loader draws the weights)
from vllm.config import set_current_vllm_config
from vllm.distributed import destroy_model_parallel, init_distributed_environment, initialize_model_parallel
from vllm.engine.arg_utils import EngineArgs
from vllm.forward_context import set_forward_context
from vllm.model_executor.model_loader import get_model
from vllm.platforms import current_platform

DEVICE = current_platform.device_type
REQUESTS = [(1, 448, 448), (1, 896, 896), (1, 1792, 896), (8, 448, 448), (8, 896, 896)]  # images, width, height


def inputs(hf_config, images, width, height):
    """What Qwen's processors make of sides that need no rounding. Gemma 3's scales all to one size."""
    tower = hf_config.vision_config

    def pixels(*shape):
        return torch.randn(*shape, device=DEVICE, dtype=torch.bfloat16)

    if hf_config.model_type.startswith("qwen"):
        rows, columns = height // tower.patch_size, width // tower.patch_size
        values = pixels(images * rows * columns, 3 * tower.temporal_patch_size * tower.patch_size**2)
        return {"pixel_values": values, "image_grid_thw": torch.tensor([[1, rows, columns]] * images)}
    values = pixels(images, 3, tower.image_size, tower.image_size)
    return {"pixel_values": values, "num_patches": torch.ones(images, dtype=torch.long)} if width == 896 else None


def load(path, folder):
    """With one layer of the language model, which does not run."""
    fields = json.loads(Path(path).read_text())
    text = fields.get("text_config", fields)
    text["num_hidden_layers"] = 1
    if "layer_types" in text:
        text["layer_types"] = text["layer_types"][-1:]
    fields.pop("quantization_config", None)
    (folder / "config.json").write_text(json.dumps(fields))
    options = {"load_format": "dummy", "dtype": "bfloat16", "enforce_eager": True, "max_model_len": 4096}
    config = EngineArgs(str(folder), skip_tokenizer_init=True, **options).create_engine_config()
    with set_current_vllm_config(config):
        init_distributed_environment(1, 0, f"file://{folder}/store", 0, "gloo")
        destroy_model_parallel()  # expert models have a group more
        initialize_model_parallel(1, 1)
        return config, get_model(vllm_config=config)


def latency_ms(model, given):
    times_s = []
    for _ in range(2 + 5):
        start_s = time.perf_counter()
        model.embed_multimodal(**given)[0].sum().item()
        times_s.append(time.perf_counter() - start_s)
    return 1e3 * median(times_s[2:])


def measure(path, folder):
    config, model = load(path, folder)
    with torch.inference_mode(), set_current_vllm_config(config), set_forward_context(None, config):
        for request in REQUESTS:
            if given := inputs(config.model_config.hf_config, *request):
                yield [Path(path).stem, *request, f"{latency_ms(model, given):.4g}"]


def main(paths):
    writer = csv.writer(sys.stdout)
    writer.writerow(["model", "images", "width", "height", "measured_tower_ms"])
    with tempfile.TemporaryDirectory() as root:
        for path in paths:
            try:
                writer.writerows(measure(path, Path(tempfile.mkdtemp(dir=root))))
            except Exception:  # one tower that this vLLM cannot build leaves the others
                traceback.print_exc()
            gc.collect()
            torch.cuda.empty_cache()


if __name__ == "__main__":
    main(sys.argv[1:])
