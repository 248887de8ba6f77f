"""The loads that an engine is put under, and the rows made of what its clients saw."""

import asyncio
import csv
import random
from statistics import fmean, pstdev

import pytest
from simulated import Machine
from wattline_record.serving import client, loads, results
from wattline_record.serving.bench import Bench
from wattline_record.serving.client import Served

LIMITS = loads.Limits(max_model_len=8192, cache_tokens=100_000, vocabulary=1000)
CLOSED = {"mode": "continuous", "batch": 4, "requests": 12, "input_tokens": 64, "output_tokens": 8}


class Engine:
    limits = LIMITS

    def __init__(self, compiling_runs=0):
        self.running = self.most_running = self.served = 0
        self.compiling_requests = compiling_runs * CLOSED["requests"]

    async def generate(self, prompt, tokens):
        self.running += 1
        self.most_running = max(self.most_running, self.running)
        for _ in range(tokens):
            await asyncio.sleep(0)
            yield 1, len(prompt) // 2
        self.running -= 1
        self.served += 1

    async def compile_s(self):
        return 100.0 * min(self.served, self.compiling_requests)


def test_lengths_have_the_stated_mean_and_spread():
    tokens = loads.lengths(2000, 500, 0.8, random.Random(1))
    assert (fmean(tokens), pstdev(tokens)) == pytest.approx((500, 400), rel=0.02)


def test_only_the_prefix_is_shared_and_nothing_passes_the_models_length():
    load = CLOSED | {"input_tokens": 8190, "shared_prefix_tokens": 100}
    requests = loads.requests_of(load, LIMITS, random.Random(1))
    assert len({tuple(work.prompt[:100]) for work in requests}) == 1
    assert len({tuple(work.prompt[100:116]) for work in requests}) == 12
    assert {len(work.prompt) + work.output_tokens for work in requests} == {8192}


def test_loads_keep_to_the_engine_and_rates_follow_its_highest():
    parts = loads.make_parts(loads.SHARES, {"engine": "vllm"}, LIMITS, lambda _: 50.0)
    queries = [query for part in parts for query in part.queries]
    assert max(query["input_tokens"] for query in queries) == 4096
    assert max(query["input_tokens"] * query.get("batch", 1) for query in queries) < 200_000
    assert {query["rate"] for query in queries if "rate" in query} == {"15", "30", "40"}


def test_the_queue_that_finds_the_highest_rate_is_a_row_and_runs_once(tmp_path):
    loop, engine = asyncio.new_event_loop(), Engine()
    bench = Bench(engine, loop, [Machine().meter], tmp_path, "card")
    (part,) = loads.make_parts({"rate": 1}, {"engine": "vllm"}, LIMITS, bench.highest_rate)
    queue = next(part.queries)
    assert (queue["mode"], engine.served) == ("offline", 0)
    bench.measure(queue)
    assert (next(part.queries)["mode"], engine.served) == ("rate", queue["requests"])
    bench.highest_rate(CLOSED)
    assert engine.served == queue["requests"] + 12
    loop.close()


def test_a_closed_loop_keeps_its_clients_busy():
    engine = Engine()
    served = asyncio.run(client.serve(engine.generate, CLOSED, loads.requests_of(CLOSED, LIMITS, random.Random(1))))
    assert (len(served), engine.most_running) == (12, 4)
    assert {(one.input_tokens, one.output_tokens, one.cached_tokens) for one in served} == {(64, 8, 32)}


def test_a_closed_loops_row_covers_the_whole_run():
    machine = Machine()
    machine.work(5, lambda _: 500.0)
    served = [Served(1.0, 1.1, 3.1, 64, 101, 0), Served(1.0, 1.3, 4.0, 64, 101, 0)]
    row = results.measurements("continuous", served, [machine.meter, machine.meter])
    expected = {"ttft_ms": 200, "tpot_ms": 23.5, "latency_s": 2.55, "tokens_per_s": 202 / 3, "power_w": 500}
    expected |= {"clock_mhz": 1980, "energy_per_token_j": 2 * 500 * 3 / 202}
    assert {name.removeprefix("measured_"): float(x) for name, x in row.items()} == pytest.approx(expected, rel=0.02)


def test_an_open_loops_row_leaves_out_its_start_and_its_drain():
    machine = Machine()
    machine.work(12, lambda _: 300.0)
    served = [Served(at, at + (0.1 if 2 <= at <= 8 else 0.4), at + 0.5, 64, 100, 0) for at in range(11)]
    row = results.measurements("rate", served, [machine.meter])
    assert (float(row["measured_ttft_ms"]), float(row["measured_tokens_per_s"])) == pytest.approx((100, 100))


def test_a_run_in_which_kernels_were_compiled_is_repeated(tmp_path):
    loop = asyncio.new_event_loop()
    engine = Engine(compiling_runs=1)
    note = Bench(engine, loop, [Machine().meter], tmp_path, "card").measure(CLOSED)["note"]
    with (tmp_path / "card-00.csv").open() as log:
        assert (engine.served, len(list(csv.DictReader(log))), note.split(";")[0]) == (24, 12, "card-00")
    with pytest.raises(RuntimeError, match="kept compiling"):
        Bench(Engine(compiling_runs=9), loop, [], tmp_path, "card").measure(CLOSED)
    loop.close()
