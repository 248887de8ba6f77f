"""Measures one load at a time on a running engine."""

import asyncio
import gc
import random
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from ..meter import Meter
from ..rows import Row
from . import client, results
from .loads import Limits, Work, requests_of

_MOST_COMPILING = 0.015  # of a run; Triton compiles a kernel when it first meets a shape, and stalls the engine
_ATTEMPTS = 3
_WARM_UP = {"mode": "continuous", "input_tokens": 512, "output_tokens": 8, "input_cv": 1.5, "output_cv": 0.5}


class Engine(Protocol):
    limits: Limits
    generate: client.Generate

    async def compile_s(self) -> float:
        """Spent on compiling kernels so far."""


def _rate_of(served: Sequence[client.Served]) -> float:
    return len(served) / (max(one.end_s for one in served) - served[0].arrival_s)


@dataclass
class Bench:
    engine: Engine
    loop: asyncio.AbstractEventLoop
    meters: Sequence[Meter]
    logs: Path
    stem: str
    draw: random.Random = field(default_factory=random.Random)
    _last: tuple[Row, float] = field(default=({}, 0.0), init=False)  # a load, and the requests a second it reached

    def warm_up(self) -> None:
        for batch in (1, 8, 64):
            self.loop.run_until_complete(self._run(_WARM_UP | {"batch": batch, "requests": 16 + batch}))

    def highest_rate(self, load: Row) -> float:
        """The load runs again only if it is not the one just measured, as when an earlier recording had it."""
        measured, rate = self._last
        if load.items() <= measured.items():
            return rate
        return _rate_of(self.loop.run_until_complete(self._run(load)))

    def measure(self, load: Row) -> Row:
        served = self.loop.run_until_complete(self._run_cleanly(load))
        self._last = load, _rate_of(served)
        measured = results.measurements(load["mode"], served, self.meters)
        log = results.write_log(self.logs, self.stem, served)
        return measured | {"note": f"{log.stem}; {results.spreads(served)}"}

    async def _run(self, load: Row) -> list[client.Served]:
        """Prompts are drawn afresh each time, so that only a shared prefix hits the cache."""
        requests = requests_of(load, self.engine.limits, self.draw)
        if shared := load.get("shared_prefix_tokens"):
            await client.serve(
                self.engine.generate, {"mode": "offline"}, [Work(0, requests[0].prompt[: shared + 1], 2)]
            )
        gc.collect()  # now, and not in the middle of somebody's request
        return await client.serve(self.engine.generate, load, requests)

    async def _run_cleanly(self, load: Row) -> list[client.Served]:
        for _ in range(_ATTEMPTS):
            before_s, start_s = await self.engine.compile_s(), time.perf_counter()
            served = await self._run(load)
            if await self.engine.compile_s() - before_s <= _MOST_COMPILING * (time.perf_counter() - start_s):
                return served
        raise RuntimeError("the engine kept compiling kernels while it served")
