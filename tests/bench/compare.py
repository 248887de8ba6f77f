"""Measures wattline beside llm-analysis, and prints the table of docs/performance.md.

Run it with the Python that has llm-analysis; scripts/bench does.
"""

import argparse
import os
import platform
import re
import statistics
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

HERE = Path(__file__).resolve().parent
GRID_POINTS = 1_000_000
A_TENTH_OF_THE_GRID = "--output-tokens 250,800"
QUERY = "infer --gpu h100-sxm --model llama-2-70b --tp 4 --batch 32 --input-tokens 1024 --output-tokens 256"
PEER_QUERY = (
    "-m llm_analysis.analysis infer --gpu_name h100-sxm-80gb --model_name upstage_Llama-2-70b-instruct-v2 "
    "--tp_size 4 --batch_size_per_gpu 32 --seq_len 1024 --num_tokens_to_generate 256 --log_level ERROR"
)
PLAN_INFER = (
    "plan infer --model llama-3.1-70b --gpu h100-sxm,h200-sxm,a100-sxm-80gb,l40s,b200 "
    "--price-per-gpu-hour 3,3.6,1.6,1,6 --rate 20 --max-ttft-ms 1000 --max-tpot-ms 50"
)
PLAN_TRAIN = "plan train --model gpt3-175b --gpu h100-sxm --gpus 512 --global-batch 1536 --seq-len 2048"
PLAN_EXPERTS = "plan infer --model deepseek-r1 --gpu h200-sxm --rate 20 --max-ttft-ms 2000 --max-tpot-ms 50"
FRONTIER = "plan infer --model deepseek-r1 --gpu h200-sxm,b200,gb200 --frontier"
PLAN_TRACE = "plan infer --model llama-3.1-8b --gpu h100-sxm,l40s --max-ttft-p99-ms 500 --max-tpot-p99-ms 40 --trace"
REPLAY = "replay --gpu h100-sxm --model llama-3.1-8b --replicas 4"


@dataclass(frozen=True)
class Usage:
    time_s: float
    wall_s: float
    memory_mib: float


@dataclass(frozen=True)
class Machine:
    build: Path
    counts_cpu_time: bool

    def run(self, program: str | Path, line: str, *more: str | Path, repeats: int) -> Usage:
        """Return the median times and the most memory."""
        command = [self.build / "tests" / "bench_process", program, *line.split(), *more]
        walls, cpus, memories = zip(*(map(float, output_of(*command).split()) for _ in range(repeats)), strict=True)
        wall_s = statistics.median(walls)
        return Usage(statistics.median(cpus) if self.counts_cpu_time else wall_s, wall_s, max(memories))

    def wattline(self, line: str, *more: str | Path, repeats: int = 5) -> Usage:
        return self.run(self.build / "wattline", line, *more, repeats=repeats)

    def sweep(self, flags: str) -> Usage:
        with tempfile.TemporaryDirectory(dir=self.build) as folder:
            return self.wattline(f"sweep {flags} --output", Path(folder) / "rows.csv", HERE / "grid.yaml", repeats=3)

    def on_a_log(self, line: str, requests: int) -> Usage:
        generator = HERE.parents[1] / "examples" / "replay" / "generate.py"
        with tempfile.TemporaryDirectory(dir=self.build) as folder:
            trace = Path(folder) / "trace.csv"
            trace.write_text(output_of(sys.executable, generator, "chat", str(requests), "--rate", "40"))
            return self.wattline(line, trace, repeats=1)


def output_of(*command: str | Path) -> str:
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        sys.exit(f"{' '.join(map(str, command))} failed\n{done.stderr}")
    return done.stdout


def times_from(*command: str | Path) -> dict[str, float]:
    return {name: float(seconds) for name, seconds in map(str.split, output_of(*command).splitlines())}


def shown(time_s: float) -> str:
    scale, unit = next(pair for pair in ((1, "s"), (1e-3, "ms"), (1e-6, "µs"), (1e-9, "ns")) if time_s >= pair[0])
    return f"{time_s / scale:.3g} {unit}"


def print_row(work: str, ours: str, theirs: str = "", ratio: str = "") -> None:
    print(f"| {work} | {ours} | {theirs} | {ratio} |", flush=True)


def print_race(work: str, ours_s: float, theirs_s: float, theirs: str = "") -> None:
    ratio = theirs_s / ours_s
    print_row(work, shown(ours_s), shown(theirs_s) + theirs, f"{ratio:,.0f}×" if ratio >= 100 else f"{ratio:.1f}×")


def print_growth(work: str, tenth: Usage, whole: Usage) -> None:
    print_row(work, ", then ".join(f"{shown(usage.time_s)} and {usage.memory_mib:.1f} MiB" for usage in (tenth, whole)))


def print_sweeps(machine: Machine, peer_query_s: float) -> None:
    one, two = machine.sweep("--threads 1"), machine.sweep("--threads 2")
    print_race("A point of a million-point `sweep`, CSV written, one core", one.time_s / GRID_POINTS, peer_query_s)
    print_row("The same on two cores", shown(two.wall_s / GRID_POINTS), "", f"{one.wall_s / two.wall_s:.2f}× one core")
    print_growth("`sweep`: 100,000 points, then a million", machine.sweep(f"--threads 1 {A_TENTH_OF_THE_GRID}"), one)


def print_plans(machine: Machine, peer_start_s: float) -> None:
    for work, usage in {
        "`plan infer`: 70B, five GPU types": machine.wattline(PLAN_INFER),
        "`plan infer`: DeepSeek-R1": machine.wattline(PLAN_EXPERTS),
        "Its frontier on three GPU types": machine.wattline(FRONTIER),
        "A plan from a log of 20,000 requests": machine.on_a_log(PLAN_TRACE, 20_000),
        "`plan train`: 175B, 512 GPUs": machine.wattline(PLAN_TRAIN),
    }.items():
        print_race(work, usage.time_s, peer_start_s, " to start")


def print_table(machine: Machine) -> None:
    peer = times_from(sys.executable, HERE / "peer.py")
    ours = times_from(machine.build / "tests" / "bench_calls")
    peer_start = machine.run(sys.executable, PEER_QUERY, repeats=5)
    start = machine.wattline(QUERY, repeats=21)
    query_s = peer["infer"]

    print("| Work | wattline | llm-analysis | Faster by |\n| --- | --- | --- | --- |")
    print_race("One `infer` query, in process", ours["infer"], query_s)
    print_race("The same, on a new replica each time", ours["afresh"], query_s)
    print_row("At a `rate`; through pools", f"{shown(ours['rate'])}; {shown(ours['pools'])}")
    print_row("DeepSeek-R1; at a `rate`", f"{shown(ours['experts'])}; {shown(ours['experts_rate'])}")
    print_race("One `train` query, in process", ours["train"], peer["train"])
    print_race("The same, with a new micro-batch each time", ours["train_afresh"], peer["train"])
    print_row("One `step`; one `kernel`", f"{shown(ours['step'])}; {shown(ours['kernel'])}")
    print_sweeps(machine, query_s)
    print_race("Cold start to an answer", start.time_s, peer_start.time_s)
    print_row("Its resident memory", *(f"{usage.memory_mib:.1f} MiB" for usage in (start, peer_start)))
    print_plans(machine, peer_start.time_s)
    print_growth("`replay`: 100,000 requests, then a million", *(machine.on_a_log(REPLAY, n) for n in (10**5, 10**6)))
    print_race("Predictor: a call on sums", ours["sums"], query_s)
    print_race("Predictor: a mixed batch of 256 requests", ours["batch"], query_s)
    print_row("Predictor: preparing it", shown(ours["prepare"]))


def processor() -> str:
    about = Path("/proc/cpuinfo")
    found = re.search(r"model name\s*: (.*)", about.read_text()) if about.exists() else None
    return found[1] if found else platform.machine()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="the folder of a release build with its tests")
    parser.add_argument("--cpu-time", action="store_true", help="time processes by CPU time, as on a busy machine")
    arguments = parser.parse_args()
    print_table(Machine(arguments.build, arguments.cpu_time))
    print(
        f"\n{processor()}, {os.cpu_count()} cores; llm-analysis {version('llm-analysis')} on Python "
        f"{platform.python_version()}; processes timed by {'CPU' if arguments.cpu_time else 'wall-clock'} time."
    )


if __name__ == "__main__":
    main()
