"""Fits `cluster.host.speed` for the recorded vLLM runs, and writes it into their rows.

Usage: python3 -m accuracy.hosts WATTLINE [CALIBRATION]

A model's rows get the speed that best suits the other models that ran on that kind of machine, so no row sets its own.
Rows that state no speed are the unit. Remake step-rows.csv afterwards.
"""

from __future__ import annotations

import csv
import math
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

from accuracy.replays import OWN, rows_of

SPEED = "cluster.host.speed"
SPEEDS = [round(0.3 * 1.04**step, 2) for step in range(32)]
RESULTS = ("tpot_ms", "ttft_ms")
MOST_LOG_ERROR = 0.5  # a run that is further off has some other cause

Row = dict[str, str]
Errors = dict[str, dict[float, float]]  # by model, and then by speed


def write(path: Path, rows: list[Row]) -> None:
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list(rows[0]), lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows)


def errors_of(runs: list[Row], command: list[str]) -> Errors:
    errors: Errors = defaultdict(lambda: defaultdict(float))
    with tempfile.TemporaryDirectory() as folder:
        trials, predictions = Path(folder, "trials.csv"), Path(folder, "predictions.csv")
        write(trials, [run | {SPEED: str(speed)} for run in runs for speed in SPEEDS])
        subprocess.run([*command, str(trials), "--predictions", str(predictions)], capture_output=True, check=True)
        for line in rows_of(predictions):
            if line["result"] in RESULTS:
                error = abs(math.log(float(line["predicted"]) / float(line["measured"])))
                errors[line["model"]][float(line[SPEED])] += min(error, MOST_LOG_ERROR)
    return errors


def speed_from_others(errors: Errors, model: str) -> float:
    others = [by_speed for other, by_speed in errors.items() if other != model]
    return min(SPEEDS, key=lambda speed: sum(by_speed[speed] for by_speed in others))


def main(wattline: str, calibration: list[str]) -> None:
    runs = rows_of(OWN / "runs.csv")
    slow = [run for run in runs if run[SPEED]]
    command = [wattline, "validate", *(word for path in calibration for word in ("--calibration", path))]
    errors = errors_of(slow, command)
    for run in slow:
        run[SPEED] = f"{speed_from_others(errors, run['model']):g}"
    write(OWN / "runs.csv", runs)


if __name__ == "__main__":
    if not 2 <= len(sys.argv) <= 3:
        sys.exit(__doc__)
    main(sys.argv[1], sys.argv[2:])
