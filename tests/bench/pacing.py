"""The scheduler plug-in against fixed token budgets, in one vLLM on a card, as CSV. Run it with the Python package
and calibrate/recorder on the path:

    python3 tests/bench/pacing.py MODEL GPU [VLLM FLAGS...]

Clients in a closed loop send one log of short and long prompts under every setting. The engine starts once: between
runs, its scheduler gets another pacer, or none and the budget that --max-num-batched-tokens would have given it.
"""

import asyncio
import csv
import json
import random
import sys
import time
from itertools import pairwise
from pathlib import Path
from statistics import fmean, quantiles

from wattline_record.meter import Meter
from wattline_record.preparation import open_cards
from wattline_record.serving import client, vllm_engine, vllm_worker
from wattline_record.serving.bench import Bench
from wattline_record.serving.loads import Work

BUDGETS = (512, 384, 1024, 2048)
GAPS_MS = (30, 45, 25)
CLIENTS, REQUESTS, LONG_EVERY = 24, 100, 10
SHORT, LONG, OUTPUT = (200, 1000), (8000, 24000), (64, 256)

schedulers = []


class Extension(vllm_worker.Extension):
    """On one GPU the worker shares the scheduler's process."""

    def pace(self, budget, max_gap_ms):
        (scheduler,) = schedulers
        scheduler.max_num_scheduled_tokens = scheduler.most_tokens = budget
        scheduler.vllm_config.additional_config["wattline"]["max_gap_ms"] = max_gap_ms
        scheduler.pacer = max_gap_ms and plug_in._pacer_for(scheduler.vllm_config, 32)


if __name__ != "__main__":  # in the worker, before the scheduler is made
    from wattline import vllm as plug_in

    start = plug_in.Paced.__init__
    plug_in.Paced.__init__ = lambda self, *args, **keywords: schedulers.append(self) or start(self, *args, **keywords)


def log(vocabulary):
    """The same lengths each time, and new words, so that nothing is cached."""
    draw, words = random.Random(0), range(100, vocabulary - 1000)
    lengths = [draw.randint(*(LONG if i % LONG_EVERY == LONG_EVERY // 2 else SHORT)) for i in range(REQUESTS)]
    return [Work(0, random.choices(words, k=length), draw.randint(*OUTPUT)) for length in lengths]


async def run(engine, meter, budget, max_gap_ms):
    await engine._engine.collective_rpc("pace", args=(budget, max_gap_ms))
    gaps_ms = []

    async def generate(prompt, tokens):
        times_s = []
        async for delivery in engine.generate(prompt, tokens):
            times_s.append(time.perf_counter())
            yield delivery
        gaps_ms.extend(1e3 * (later - earlier) for earlier, later in pairwise(times_s))

    served = await client.serve(generate, {"mode": "continuous", "batch": CLIENTS}, log(engine.limits.vocabulary))
    start_s, end_s = served[0].arrival_s, max(one.end_s for one in served)
    tokens_per_s = sum(one.output_tokens for one in served) / (end_s - start_s)
    gap_ms, ttft_ms = quantiles(gaps_ms, n=100), [one.ttft_ms for one in served]
    figures = {
        "gap_p50_ms": gap_ms[49],
        "gap_p90_ms": gap_ms[89],
        "gap_p99_ms": gap_ms[98],
        "ttft_ms": fmean(ttft_ms),
        "ttft_p99_ms": quantiles(ttft_ms, n=100, method="inclusive")[-1],
        "tokens_per_s": tokens_per_s,
        "energy_per_token_j": meter.whole(start_s, end_s).power_w / tokens_per_s,
    }
    return {"token_budget": budget, "max_gap_ms": max_gap_ms} | {key: f"{x:.4g}" for key, x in figures.items()}


def main(model, gpu, *flags):
    keys = json.dumps({"wattline": {"gpu": gpu, "max_gap_ms": GAPS_MS[0]}})
    own = ["--scheduler-cls", "wattline.vllm.Scheduler", "--additional-config", keys]
    arguments = vllm_engine.parse(model, [*own, "--worker-extension-cls", "pacing.Extension", *flags], True)

    async def start_engine():
        return vllm_engine.Vllm(arguments)

    loop, meter = asyncio.new_event_loop(), Meter(open_cards(None, 1)[0], time)
    engine = loop.run_until_complete(start_engine())
    Bench(engine, loop, [meter], Path(), "").warm_up()
    meter.start()
    writer, most = csv.writer(sys.stdout), engine.setup["token_budget"]
    for index, setting in enumerate([*((most, gap) for gap in GAPS_MS), *((budget, None) for budget in BUDGETS)]):
        row = loop.run_until_complete(run(engine, meter, *setting))
        writer.writerows([row, row.values()] if index == 0 else [row.values()])
        sys.stdout.flush()
    engine.close()


if __name__ == "__main__":
    main(*sys.argv[1:])
