"""Sends each query to the code that runs it, with one model or one set of operands in memory at a time."""

import gc
from typing import Protocol

from .. import timing
from ..description import Survey
from ..meter import Meter
from ..plan_models import cache_bytes
from ..plan_tuning import tunable
from ..rows import ContextLostError, DoesNotFitError, RecordError, Row
from ..shapes import SHAPES
from . import graphs
from .decoder import Decoder
from .kernels import Kernels
from .libraries import DEVICE, torch, triton
from .stock import Stock


class Runner(Protocol):
    def measure(self, query: Row) -> Row: ...


class Bench:
    """The card, as PyTorch sees it."""

    def __init__(self, meter: Meter, memory_bytes: int) -> None:
        if not torch.cuda.is_available():
            raise RecordError(
                f"PyTorch {torch.__version__} cannot use this GPU; install a CUDA build that suits the driver"
            )
        torch.cuda.set_stream(torch.cuda.Stream())  # the default stream cannot be captured
        self._meter = meter
        self._memory_bytes = memory_bytes
        self._properties = torch.cuda.get_device_properties(0)
        self._loaded: tuple[str, Runner] | None = None
        self._check_context()

    def versions(self) -> str:
        return f"torch={torch.__version__} cudnn={torch.backends.cudnn.version()} triton={triton.__version__}"

    def survey(self, idle_w: float | None) -> Survey:
        card = self._properties
        transfers_per_s = 2e3 * getattr(card, "memory_clock_rate", 0)  # in kHz, two transfers a cycle
        value = torch.ones(1, device=DEVICE)
        _, light_load = timing.sustained(graphs.timed(value.neg_), self._meter)
        return Survey(
            sms=card.multi_processor_count,
            l2_bytes=card.L2_cache_size,
            usable_bytes=card.total_memory,
            bandwidth_bytes_per_s=transfers_per_s * getattr(card, "memory_bus_width", 0) / 8,
            clock_mhz=light_load.clock_mhz if light_load else None,
            idle_w=idle_w,
        )

    def measure(self, query: Row) -> Row:
        try:
            return self._runner(query).measure(query)
        except torch.OutOfMemoryError:
            pass  # leaving the handler drops the traceback, and the tensors that its frames hold
        except Exception:
            self._check_context()
            raise
        self._release()
        raise DoesNotFitError

    def _runner(self, query: Row) -> Runner:
        stock = query["kind"] == "train" or query.get("engine") == "hf-eager"
        key = f"{query.get('model')} {stock}"
        if self._loaded is None or self._loaded[0] != key:
            self._release()
            self._loaded = key, self._load(query, stock)
        return self._loaded[1]

    def _load(self, query: Row, stock: bool) -> Runner:
        if query["kind"] == "kernel":
            return Kernels(self._meter, self._memory_bytes, self._properties.multi_processor_count)
        torch.set_float32_matmul_precision("highest")
        if stock:
            return Stock(self._meter, tunable(query["model"]).config)
        shape = SHAPES[query["model"]]
        return Decoder(self._meter, shape, cache_bytes(shape, self._memory_bytes))

    def _release(self) -> None:
        self._loaded = None
        gc.collect()
        torch.cuda.empty_cache()

    @staticmethod
    def _check_context() -> None:
        try:
            torch.ones(1, device=DEVICE).item()
        except RuntimeError as error:
            raise ContextLostError(str(error)) from error
