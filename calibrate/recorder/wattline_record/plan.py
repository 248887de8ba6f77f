"""The parts of a recording, and each one's share of the time."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from . import plan_clocks, plan_kernels, plan_models, plan_tuning
from .card import Card
from .rows import Row

# Bursts take tens of milliseconds each and anything with power takes seconds, hence the uneven shares.
SHARES = {
    "gemm": 8.0,
    "row-wise": 4.0,
    "decode": 2.5,
    "prefill": 5.0,
    "backward": 2.0,
    "mla": 3.0,
    "experts": 4.0,
    "power": 14.0,
    "clocks": 10.0,
    "steps": 38.0,
    "requests": 9.0,
    "transformers": 12.0,
    "training-experts": 3.0,
}
# These need further packages, so they are recorded only when named.
ON_REQUEST = {"recurrent": 20.0, "fine-tuning": 30.0}
_KERNELS = {
    "gemm": plan_kernels.gemm,
    "row-wise": plan_kernels.row_wise,
    "decode": plan_kernels.decode,
    "prefill": plan_kernels.prefill,
    "backward": plan_kernels.backward,
    "mla": plan_kernels.mla,
    "experts": plan_kernels.experts,
    "training-experts": plan_kernels.training_experts,
    "recurrent": plan_kernels.recurrent,
    "power": plan_kernels.under_load,
}
_MODELS = {"steps": plan_models.steps, "requests": plan_models.requests, "transformers": plan_models.stock}


@dataclass(frozen=True)
class Part:
    """Queries in the order to measure them, for as long as the share lasts."""

    name: str
    share: float
    queries: Iterator[Row]


def make_parts(shares: Mapping[str, float], card: Card, models: Sequence[str], seed: int) -> list[Part]:
    def queries(name: str) -> Iterator[Row]:
        if name == "clocks":
            return plan_clocks.stream(card.compute_capability)
        if name == "fine-tuning":
            return plan_tuning.stream(seed, models, card.memory_bytes)
        if name in _KERNELS:
            return plan_kernels.stream(_KERNELS[name], seed, card.compute_capability)
        return plan_models.stream(_MODELS[name], seed, models, card.memory_bytes)

    return [Part(name, share, queries(name)) for name, share in shares.items()]
