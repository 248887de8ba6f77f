"""Sizes each step's prefill chunks to a limit on the gap between tokens. It knows no engine."""

from collections import deque
from collections.abc import Iterable
from typing import NamedTuple

from ._predictor import Correction, Predictor, Request, Sums

# Steps beyond the engine's graphs may miss the limit this often, which leaves room in the 99th percentile.
_MISS_SHARE = 0.004
_FIRST_MISSES, _MOST_MISSES = 2.0, 5.0  # allowed at the start, and saved up at most


class _Step(NamedTuple):
    start_s: float
    predicted_s: float | None  # None without prompts
    is_cut: bool
    is_awaited: bool
    is_beyond_graphs: bool


class Pacer:
    """Call `budget` before a step is scheduled, `started` once it is, and `finished` when its output comes.

    Prompts always get `least_chunk` tokens, so that they go on even where decoding alone misses the limit.

    A step of more than `graph_tokens` is launched kernel by kernel. On a slow host that takes longer than the limit
    whatever its size, which no factor can learn. So steps keep to the graphs while those beyond miss too often.
    """

    def __init__(
        self,
        predictor: Predictor,
        max_gap_s: float,
        *,
        headroom: float = 0.1,
        least_chunk: int = 32,
        graph_tokens: int = 0,
    ) -> None:
        if not (max_gap_s > 0 and 0 <= headroom < 1 and least_chunk >= 1):
            raise ValueError("max_gap_s must be above 0, headroom from 0 to below 1, and least_chunk at least 1")
        self.predictor = predictor
        self.max_gap_s = max_gap_s
        self.step_s = max_gap_s * (1 - headroom)
        self.least_chunk = least_chunk
        self.correction = Correction()
        self.graph_tokens = graph_tokens
        self._misses_left = _FIRST_MISSES
        self._is_awaited = self._is_cut = False  # of the step being scheduled
        self._in_flight: deque[_Step] = deque()
        self._last_finish_s = float("-inf")

    def budget(self, decodes: Iterable[Request], prompts: Iterable[Request], most_tokens: int) -> int:
        """The step's tokens in all. `prompts` are what is left of each, in the order that the engine takes them."""
        batch, tokens = Sums(), 0
        for new_tokens, cached_tokens in decodes:
            batch.add(new_tokens, cached_tokens)
            tokens += new_tokens
        self._is_awaited, self._is_cut = tokens > 0, False
        if tokens == 0:
            return most_tokens  # nobody waits for a token
        least = tokens + self.least_chunk
        if self._misses_left < 1 and least <= self.graph_tokens:
            most_tokens = min(most_tokens, self.graph_tokens)
        time_s = self.step_s / self.correction.factor
        for left, cached_tokens in prompts:
            chunk = self.predictor.largest_chunk(
                (max(min(left, most_tokens - tokens), 0), cached_tokens), batch, time_s=time_s
            )
            batch.add(chunk, cached_tokens)
            tokens += chunk
            if chunk < left:
                self._is_cut = True
                break
        return min(max(tokens, least), most_tokens)

    def started(self, batch: list[Request], now_s: float, *, has_prompts: bool) -> None:
        predicted_s = self.predictor.predict(batch).time_s if has_prompts else None
        is_beyond = has_prompts and 0 < self.graph_tokens < sum(tokens for tokens, _ in batch)
        self._in_flight.append(_Step(now_s, predicted_s, self._is_cut, self._is_awaited, is_beyond))

    def finished(self, now_s: float) -> None:
        """A step that was scheduled ahead began on the GPU when the one before it ended.

        A short prompt that fitted whole teaches nothing: its step is mostly the host's, unlike one at the limit."""
        if not self._in_flight:
            return
        step = self._in_flight.popleft()
        took_s = now_s - max(step.start_s, self._last_finish_s)
        self._last_finish_s = now_s
        is_late = took_s > self.max_gap_s
        if step.predicted_s is not None and (step.is_cut or is_late):
            self.correction.observe(step.predicted_s, took_s)
        missed = is_late and step.is_awaited and step.is_beyond_graphs
        self._misses_left = min(self._misses_left + _MISS_SHARE, _MOST_MISSES) - missed
