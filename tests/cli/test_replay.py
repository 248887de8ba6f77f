"""`wattline replay` from the outside."""

from __future__ import annotations

import csv
import json
import os
import subprocess
from pathlib import Path

import pytest
from conftest import Wattline

REPLICA = "--gpu h100-sxm --model llama-3.1-8b"
HEADER = "arrival_s,input_tokens,output_tokens\n"
CHAT = f"replay examples/replay/chat.csv {REPLICA}"


def test_a_lone_request_takes_the_steps_of_the_step_command(wattline: Wattline) -> None:
    no_server = "--mode offline --set engine.server.request=0 --set engine.server.prompt_token=0"
    replica = f"{REPLICA} --set engine.host.overlap=0"
    replay = wattline.json(f"replay - {replica} {no_server}", stdin=HEADER + "0,1024,101\n")
    prefill = wattline.json(f"step {replica} --q-len 1024")
    decode = wattline.json(f"step {replica} --q-len 1 --kv-len 1075")
    assert replay["ttft_ms"] == pytest.approx(prefill["latency_ms"], rel=0.03)
    assert replay["tpot_ms"] == pytest.approx(decode["latency_ms"], rel=0.03)
    assert replay["energy_j"] == pytest.approx(prefill["energy_j"] + 100 * decode["energy_j"], rel=0.03)


def test_ten_requests_make_2560_tokens_with_or_without_preemption(wattline: Wattline) -> None:
    log = HEADER + "0,3000,256\n" * 10
    capacity = wattline.json(f"infer {REPLICA} --memory-utilization 0.9")["kv_capacity_tokens"]
    spare_gib = (capacity - 15_500) * 131072 / 2**30
    roomy = wattline.json(f"replay - {REPLICA}", stdin=log)
    tight = wattline.json(f"replay - {REPLICA} --memory-utilization {0.9 - spare_gib / (80994 / 1024)}", stdin=log)
    assert roomy["output_tokens"] == tight["output_tokens"] == 2560
    assert roomy["preemptions"] == 0 < tight["preemptions"]


def test_each_request_adds_up_to_the_summary(wattline: Wattline, tmp_path: Path) -> None:
    path = tmp_path / "requests.csv"
    summary = wattline.json(f"{CHAT} --replicas 2 --max-ttft-ms 70 --per-request", path)
    rows = list(csv.DictReader(path.read_text().splitlines()))
    ttfts = sorted(float(row["ttft_ms"]) for row in rows)
    assert sorted(int(row["line"]) for row in rows) == list(range(2, 302))
    assert {row["replica"] for row in rows} == {"0", "1"}
    assert summary["ttft_ms"] == pytest.approx(sum(ttfts) / 300)
    assert summary["ttft_p90_ms"] == pytest.approx(ttfts[269], rel=0.01)
    assert summary["slo_attainment"] == pytest.approx(sum(ttft <= 70 for ttft in ttfts) / 300)
    assert sum(float(row["energy_j"]) for row in rows) <= summary["energy_j"]


def test_routing_by_prefix_finds_more_of_it(wattline: Wattline, root: Path) -> None:
    log = (root / "examples/replay/conversations.jsonl").read_text()
    by_turn, by_prefix = (
        wattline.json(f"replay - {REPLICA} --replicas 3 --router {router}", stdin=log)
        for router in ("round-robin", "prefix")
    )
    assert 0 < by_turn["prefix_hit_rate"] < by_prefix["prefix_hit_rate"] < 1
    assert by_prefix["ttft_ms"] < by_turn["ttft_ms"]


def test_arrivals_can_be_replaced(wattline: Wattline) -> None:
    logged = wattline.json(CHAT)
    assert wattline.json(f"{CHAT} --speedup 0.1")["duration_s"] == pytest.approx(10 * logged["duration_s"], rel=0.1)
    assert wattline.json(f"{CHAT} --rate 0.5")["requests_per_s"] == pytest.approx(0.5, rel=0.2)
    assert wattline.json(f"{CHAT} --clients 1 --requests 20")["mean_batch"] == 1
    assert wattline.json(f"{CHAT} --mode offline")["tokens_per_s"] > 2 * logged["tokens_per_s"]
    assert wattline.json(f"{CHAT} --mode offline --batch 4")["mean_batch"] <= 4


def test_bad_rows_are_reported_and_the_rest_played(wattline: Wattline) -> None:
    log = HEADER + "0,10,10\n1,ten,10\n2,10,0\n3,9000000,10\n"
    done = wattline.run(f"replay - {REPLICA} --format json", stdin=log, status=1)
    summary = json.loads(done.stdout)
    assert [summary[name] for name in ("completed", "invalid_rows", "empty_rows", "rejected")] == [1, 1, 1, 1]
    assert "standard input:3" in done.stderr


@pytest.mark.parametrize(
    ("line", "stdin", "reason"),
    [
        (f"replay missing.csv {REPLICA}", "", "missing.csv"),
        (f"replay - {REPLICA}", HEADER, "no request"),
        (f"replay - {REPLICA}", "a,b\n1,2\n", "no input lengths"),
        (f"{CHAT} --rate 3 --clients 4", "", "give one"),
        (f"{CHAT} --gpu t4", "", "does not fit"),
    ],
)
def test_mistakes_are_named(wattline: Wattline, line: str, stdin: str, reason: str) -> None:
    assert reason in wattline.refuses(line, stdin=stdin)


def test_the_report_has_its_charts(wattline: Wattline, tmp_path: Path) -> None:
    wattline.run(f"{CHAT} --report", tmp_path / "replay.html")
    assert (tmp_path / "replay.html").read_text().count("<svg") >= 6


def peak_kib(wattline: Wattline, path: Path) -> int:
    command = [str(wattline.program), "replay", str(path), *REPLICA.split()]
    # The sanitizer would otherwise hold on to freed memory.
    environment = {**os.environ, "ASAN_OPTIONS": "quarantine_size_mb=0"}
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, env=environment) as process:
        _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    return usage.ru_maxrss


def test_memory_does_not_grow_with_an_overloaded_log(wattline: Wattline, tmp_path: Path) -> None:
    for name, rows in (("short.csv", 30_000), ("long.csv", 300_000)):
        with (tmp_path / name).open("w") as log:
            log.write(HEADER)
            log.writelines(f"{row / 10_000},100,2\n" for row in range(rows))
    # Holding the longer backlog would take over 50 MiB.
    assert peak_kib(wattline, tmp_path / "long.csv") < peak_kib(wattline, tmp_path / "short.csv") + 10 * 1024
