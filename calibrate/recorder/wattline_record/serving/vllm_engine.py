"""vLLM in this process, with the defaults of its API server but without HTTP (vLLM 0.26 to 0.36)."""

import itertools
import math
from collections.abc import AsyncIterator, Sequence
from pathlib import Path
from typing import Any

import vllm
from vllm.engine.arg_utils import AsyncEngineArgs
from vllm.sampling_params import RequestOutputKind, SamplingParams
from vllm.usage.usage_lib import UsageContext
from vllm.utils.argparse_utils import FlexibleArgumentParser
from vllm.v1.engine.async_llm import AsyncLLM

from ..rows import ContextLostError, RecordError, Row
from .client import Generate
from .loads import Limits


def parse(model: str, flags: Sequence[str], random_weights: bool) -> Any:
    parser = AsyncEngineArgs.add_cli_args(FlexibleArgumentParser(prog="wattline record --engine-args"))
    own = ["--model", model, "--skip-tokenizer-init", "--worker-extension-cls", f"{__package__}.vllm_worker.Extension"]
    arguments = AsyncEngineArgs.from_cli_args(
        parser.parse_args([*own, *(["--load-format", "dummy"] if random_weights else []), *flags])
    )
    if arguments.speculative_config:
        raise RecordError("drafts are not accepted on random prompts; use `wattline import vllm-serve` for speculation")
    return arguments


def gpus_of(arguments: Any) -> int:
    return int(arguments.tensor_parallel_size * arguments.pipeline_parallel_size * arguments.data_parallel_size)


def _named(model: str) -> str:
    return str(Path(model).resolve()) if Path(model).exists() else model


def setup_of(arguments: Any, config: Any) -> Row:
    """The keys that describe this engine, as it settled them. A checkpoint's own format needs none."""
    parallel, scheduler, cache = config.parallel_config, config.scheduler_config, config.cache_config
    ranks = parallel.tensor_parallel_size * parallel.data_parallel_size
    is_uniform = config.model_config.is_moe and arguments.load_format == "dummy"
    return {
        "kind": "infer",
        "model": _named(arguments.model),
        "engine": "vllm",
        "engine_version": vllm.__version__.partition("+")[0],
        "dtype": "fp8" if arguments.quantization == "fp8" else "",
        "kv_dtype": "fp8" if str(cache.cache_dtype).startswith("fp8") else "",
        "tp": parallel.tensor_parallel_size,
        "pp": parallel.pipeline_parallel_size,
        "dp": parallel.data_parallel_size,
        "ep": ranks if parallel.enable_expert_parallel else 1,
        "routing": "uniform" if is_uniform else "",
        "token_budget": scheduler.max_num_batched_tokens,
        "max_running": scheduler.max_num_seqs,
        "memory_utilization": cache.gpu_memory_utilization or "",
        "max_model_len": config.model_config.max_model_len,
        "cuda_graph": int(not config.model_config.enforce_eager),
        "engine.graphs.tokens": config.compilation_config.max_cudagraph_capture_size or "",
        "engine.server.request": 0,
        "engine.server.prompt_token": 0,
    }


class Vllm:
    """Make it inside the event loop that will use it."""

    def __init__(self, arguments: Any) -> None:
        self._engine = AsyncLLM.from_engine_args(arguments, usage_context=UsageContext.OPENAI_API_SERVER)
        config = self._engine.vllm_config
        self._names = map(str, itertools.count())
        self.generate: Generate = self._generate
        self.setup = setup_of(arguments, config)
        cache_tokens = getattr(config.cache_config, "kv_cache_size_tokens", None) or math.inf
        self.limits = Limits(config.model_config.max_model_len, cache_tokens, config.model_config.get_vocab_size())

    async def _generate(self, prompt: list[int], tokens: int) -> AsyncIterator[tuple[int, int]]:
        sampling = SamplingParams(
            max_tokens=tokens, ignore_eos=True, detokenize=False, output_kind=RequestOutputKind.DELTA
        )
        request = {"type": "token", "prompt_token_ids": prompt}
        try:
            async for output in self._engine.generate(request, sampling, next(self._names)):
                yield len(output.outputs[0].token_ids), output.num_cached_tokens or 0
        except Exception as error:
            if self._engine.errored:
                raise ContextLostError(str(error)) from error
            raise

    async def compile_s(self) -> float:
        return float(max(await self._engine.collective_rpc("triton_compile_s")))

    def close(self) -> None:
        self._engine.shutdown()
