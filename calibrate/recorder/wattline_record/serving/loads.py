"""The loads that an engine is put under, each an `infer` query, and the requests that make one up."""

import math
import random
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from statistics import NormalDist

from ..plan import Part
from ..rows import Row

SHARES = {"closed": 5.0, "varied": 2.0, "rate": 3.0, "prefix": 1.0}
RATE_RUN_S = 14.0
_WAVES = 3  # of equal lengths, which repeat themselves
_VARIED_WAVES = 8  # enough for the first burst to spread out
_QUEUE = 256  # requests that find the highest rate
_LEAST_TOKENS = 2  # TPOT needs a second token
_SPECIAL_TOKENS = 0.02  # the share of the vocabulary, at each end, that prompts avoid


@dataclass(frozen=True)
class Limits:
    """What the engine said that it can hold."""

    max_model_len: int
    cache_tokens: float
    vocabulary: int


@dataclass(frozen=True)
class Work:
    """One request to send. Closed loops ignore `arrival_s`."""

    arrival_s: float
    prompt: list[int]
    output_tokens: int


def _closed(batch: int, input_tokens: int, output_tokens: int, waves: int = _WAVES) -> Row:
    lengths = {"input_tokens": input_tokens, "output_tokens": output_tokens}
    return {"mode": "continuous", "batch": batch, "requests": waves * batch, **lengths, "output_cv": 0}


def _loads(part: str, highest_rate: Callable[[Row], float]) -> Iterator[Row]:
    """The most telling come first, since time may run out."""
    spread = {"input_cv": 0.8, "output_cv": 0.6}
    if part == "closed":
        for lengths in ((1024, 128), (128, 128), (4096, 128), (1024, 512), (16384, 128)):
            yield from (_closed(batch, *lengths) for batch in (32, 1, 128, 8, 256))
    elif part == "varied":
        for lengths in ((1024, 128), (256, 256), (4096, 256)):
            yield from (_closed(batch, *lengths, _VARIED_WAVES) | spread for batch in (32, 128, 8))
    elif part == "prefix":
        for shared in (3584, 2048):
            yield from (_closed(batch, 4096, 128) | {"shared_prefix_tokens": shared} for batch in (32, 128, 8))
    else:
        for input_tokens, output_tokens in ((1024, 128), (256, 256)):
            traffic = {"input_tokens": input_tokens, "output_tokens": output_tokens, **spread}
            queue = {"mode": "offline", "requests": _QUEUE, **traffic}
            yield queue  # as a row, so that it is not begun once the time is up
            most = highest_rate(queue)
            yield from ({"mode": "rate", "rate": f"{load * most:.2g}", **traffic} for load in (0.6, 0.3, 0.8))


def _fits(load: Row, limits: Limits) -> bool:
    """A queue several times the cache tells nothing more than a shorter one, and takes minutes."""
    tokens = load["input_tokens"] + load["output_tokens"]
    return bool(tokens <= limits.max_model_len and tokens * load.get("batch", 1) <= 2 * limits.cache_tokens)


def make_parts(
    shares: Mapping[str, float], setup: Row, limits: Limits, highest_rate: Callable[[Row], float]
) -> list[Part]:
    def queries(part: str) -> Iterator[Row]:
        return (setup | load for load in _loads(part, highest_rate) if _fits(load, limits))

    return [Part(name, share, queries(name)) for name, share in shares.items()]


def lengths(count: int, mean: float, cv: float, draw: random.Random) -> list[int]:
    """Evenly spaced quantiles of a log-normal, shuffled, so that even a few have the stated mean."""
    sigma = math.sqrt(math.log1p(cv * cv))
    shape = [math.exp(sigma * NormalDist().inv_cdf((i + 0.5) / count)) for i in range(count)]
    scale = mean * count / sum(shape)
    return draw.sample([max(_LEAST_TOKENS, round(scale * x)) for x in shape], count)


def requests_of(load: Row, limits: Limits, draw: random.Random) -> list[Work]:
    """Given their number, the arrivals of a Poisson process are uniform over its time."""
    count = load.get("requests") or max(1, round(float(load["rate"]) * RATE_RUN_S))
    margin = int(_SPECIAL_TOKENS * limits.vocabulary)
    words = range(margin, limits.vocabulary - margin)
    shared = draw.choices(words, k=load.get("shared_prefix_tokens", 0))
    inputs = lengths(count, load["input_tokens"], load.get("input_cv", 0), draw)
    outputs = lengths(count, load["output_tokens"], load.get("output_cv", 0), draw)
    arrivals_s = sorted(draw.uniform(0, RATE_RUN_S) for _ in range(count))
    work = []
    for arrival_s, input_tokens, output_tokens in zip(arrivals_s, inputs, outputs, strict=True):
        output_tokens = min(output_tokens, limits.max_model_len // 2)
        own_tokens = min(input_tokens, limits.max_model_len - output_tokens) - len(shared)
        work.append(Work(arrival_s, shared + draw.choices(words, k=own_tokens), output_tokens))
    return work
