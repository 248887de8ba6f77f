"""Plays measured request logs through `wattline replay`, and writes their mean latencies as a file of predictions.

Usage: python3 -m accuracy.replays WATTLINE FOLDER [PUBLIC_DATA]

FOLDER has without-FAMILY.cal for each family, and held-out.csv, which says each model's. It gets replays.csv.
"""

from __future__ import annotations

import csv
import json
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from statistics import fmean

from accuracy.lines import read

OWN = Path("data/traces/vllm")
ENGINE_KEYS = (
    "gpu model engine engine_version dtype kv_dtype routing token_budget max_running memory_utilization cuda_graph "
    "draft_model draft_tokens accepted_tokens max_model_len engine.graphs.tokens "
    "engine.kernels.attention engine.server.request engine.server.prompt_token cluster.host.speed"
)

# The source, the log, its flags and its measured mean latency.
Run = tuple[str, Path, list[str], float]


def rows_of(path: Path) -> list[dict[str, str]]:
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def own_runs() -> Iterator[Run]:
    for row in rows_of(OWN / "runs.csv"):
        log = OWN / "requests" / f"{row['note'].split(';')[0]}.csv"
        flags = [
            word
            for key in ENGINE_KEYS.split()
            if row[key]
            for word in (["--set", f"{key}={row[key]}"] if "." in key else [f"--{key}", row[key]])
        ]
        latency_s = fmean(float(one["measured_end_s"]) - float(one["arrival_s"]) for one in rows_of(log))
        yield row["source"], log, flags + (["--clients", row["batch"]] if row["batch"] else []), latency_s


def public_runs(folder: Path) -> Iterator[Run]:
    for row in rows_of(folder / "index.csv"):
        requests = map(json.loads, (folder / row["file"]).read_text(encoding="utf-8").splitlines())
        yield (
            "llmservingsim",
            folder / row["file"],
            row["flags"].split(),
            fmean(x["measured_latency_s"] for x in requests),
        )


def main(wattline: str, folder: Path, public: Path | None) -> None:
    families = {line["model"]: line["family"] for line in read(folder / "held-out.csv") if line["family"]}
    with (folder / "replays.csv").open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(["scored_on", "source", "model", "result", "measured", "predicted"])
        for source, log, flags, measured_s in [*own_runs(), *(public_runs(public / "requests") if public else [])]:
            model = flags[flags.index("--model") + 1]
            calibration = folder / f"without-{families[model]}.cal"
            command = [wattline, "replay", str(log), *flags, "--calibration", str(calibration), "--format", "json"]
            answer = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
            writer.writerow(["held-out family", source, model, "replayed_s", measured_s, answer["latency_s"]])


if __name__ == "__main__":
    if not 3 <= len(sys.argv) <= 4:
        sys.exit(__doc__)
    main(sys.argv[1], Path(sys.argv[2]), Path(sys.argv[3]) if len(sys.argv) == 4 else None)
