"""A scheduler for vLLM that holds a limit on the gap between tokens.

    vllm serve MODEL --scheduler-cls wattline.vllm.Scheduler \\
        --additional-config '{"wattline": {"gpu": "h100-sxm", "max_gap_ms": 30}}'

Each step it lowers `max_num_scheduled_tokens`, and then lets vLLM's own policy run (vLLM 0.26 to 0.36,
v1/core/sched/scheduler.py). Other entries under "wattline" are keys of the predictor.
"""

import itertools
import logging
import time
from collections.abc import Iterator
from typing import Any

from vllm.v1.core.sched.async_scheduler import AsyncScheduler
from vllm.v1.core.sched.scheduler import Scheduler as StepScheduler

from ._context import Context
from ._predictor import Predictor, Request
from .pacing import Pacer

logger = logging.getLogger("vllm.wattline")


def _pacer_for(config: Any, least_chunk: int) -> Pacer:
    keys = dict(config.additional_config.get("wattline", {}))
    if "max_gap_ms" not in keys or "gpu" not in keys:
        raise ValueError('--additional-config needs {"wattline": {"gpu": ..., "max_gap_ms": ...}}')
    max_gap_s, headroom = float(keys.pop("max_gap_ms")) / 1e3, float(keys.pop("headroom", 0.1))
    context = Context(keys.pop("calibration", None))
    parallel = config.parallel_config
    known = {
        "model": config.model_config.model,
        "tp": parallel.tensor_parallel_size,
        "pp": parallel.pipeline_parallel_size,
        "ep": parallel.tensor_parallel_size if parallel.enable_expert_parallel else 1,
        "kv_dtype": "fp8" if str(config.cache_config.cache_dtype).startswith("fp8") else None,
        "cuda_graph": not config.model_config.enforce_eager,
    }
    graph_tokens = config.compilation_config.max_cudagraph_capture_size or 0
    predictor = Predictor(known | keys, context=context)
    return Pacer(predictor, max_gap_s, headroom=headroom, least_chunk=least_chunk, graph_tokens=graph_tokens)


class Paced:
    """Goes before one of vLLM's scheduler classes."""

    running: list[Any]
    waiting: Any
    requests: dict[str, Any]
    vllm_config: Any
    block_size: int
    max_num_scheduled_tokens: int

    def __init__(self, *args: Any, **keywords: Any) -> None:
        super().__init__(*args, **keywords)
        self.most_tokens = self.max_num_scheduled_tokens
        self.pacer: Pacer | None = None
        # Some caches can only be cut at a block's end, and a smaller chunk would never be scheduled.
        aligned = self.block_size if getattr(self, "need_mamba_block_aligned_split", False) else 0
        least_chunk = max(32, aligned + 1, getattr(self, "prefill_chunk_alignment", 0) + 1)
        try:
            if not self.vllm_config.scheduler_config.enable_chunked_prefill:
                raise ValueError("chunked prefill is off")
            if (
                self.vllm_config.model_config.is_multimodal_model
                and self.vllm_config.scheduler_config.disable_chunked_mm_input
            ):
                raise ValueError("images cannot be chunked")
            self.pacer = _pacer_for(self.vllm_config, least_chunk)
        except (ValueError, TypeError) as error:
            logger.warning("wattline cannot pace this engine, so vLLM's own policy runs: %s", error)

    def _decodes(self) -> Iterator[Request]:
        for request in self.running:
            if request.num_computed_tokens >= request.num_prompt_tokens:
                yield 1 + len(request.spec_token_ids), request.num_computed_tokens

    def _prompts(self) -> Iterator[Request]:
        unfinished = (request for request in self.running if request.num_computed_tokens < request.num_prompt_tokens)
        for request in itertools.chain(unfinished, self.waiting):
            yield request.num_tokens - request.num_computed_tokens, request.num_computed_tokens

    def schedule(self, *args: Any, **keywords: Any) -> Any:
        if self.pacer:
            self.max_num_scheduled_tokens = self.pacer.budget(self._decodes(), self._prompts(), self.most_tokens)
        output = super().schedule(*args, **keywords)  # type: ignore[misc]
        if self.pacer and output.num_scheduled_tokens:
            # By now each request counts this step's tokens as computed.
            steps = [(self.requests[name], tokens) for name, tokens in output.num_scheduled_tokens.items()]
            batch = [(tokens, max(request.num_computed_tokens - tokens, 0)) for request, tokens in steps]
            has_prompts = any(
                request.num_computed_tokens - tokens < request.num_prompt_tokens for request, tokens in steps
            )
            self.pacer.started(batch, time.monotonic(), has_prompts=has_prompts)
        return output

    def update_from_output(self, scheduler_output: Any, *args: Any, **keywords: Any) -> Any:
        if self.pacer and scheduler_output.num_scheduled_tokens:
            self.pacer.finished(time.monotonic())
        return super().update_from_output(scheduler_output, *args, **keywords)  # type: ignore[misc]


class PacedStepScheduler(Paced, StepScheduler):  # type: ignore[misc]
    pass


class PacedAsyncScheduler(Paced, AsyncScheduler):  # type: ignore[misc]
    pass


def Scheduler(vllm_config: Any, *args: Any, **keywords: Any) -> Paced:
    """What --scheduler-cls names. It makes whichever of the two vLLM would have chosen."""
    ahead = vllm_config.scheduler_config.async_scheduling
    return (PacedAsyncScheduler if ahead else PacedStepScheduler)(vllm_config, *args, **keywords)
