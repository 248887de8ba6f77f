"""Unmodified Transformers with random weights: the `hf-eager` engine and the `hf` framework."""

import contextlib
import importlib
from collections.abc import Iterator
from typing import Any

from .. import timing
from ..meter import Meter
from ..rows import Row
from .libraries import BF16, DEVICE, Tensor, sdpa, torch

WARM_UP_TOKENS = 3
FIRST_ORDINARY_TOKEN = 10
# Not cuDNN, which builds a plan for each new length.
_ATTENTION = [sdpa.SDPBackend.FLASH_ATTENTION, sdpa.SDPBackend.EFFICIENT_ATTENTION, sdpa.SDPBackend.MATH]
_ANY_MODEL = {"max_position_embeddings": 1 << 15, "pad_token_id": 0, "eos_token_id": 2}


class Stock:
    """One model, for generation and for training."""

    def __init__(self, meter: Meter, fields: Row) -> None:
        transformers: Any = importlib.import_module("transformers")
        transformers.logging.set_verbosity_error()
        config = transformers.AutoConfig.for_model(**_ANY_MODEL, **fields)
        with torch.device(DEVICE):
            self._model = transformers.AutoModelForCausalLM.from_config(config, dtype=BF16, attn_implementation="sdpa")
        self._meter = meter
        self._vocab = config.vocab_size
        self._note = f"transformers={transformers.__version__}"

    def measure(self, query: Row) -> Row:
        torch.cuda.empty_cache()
        with sdpa.sdpa_kernel(_ATTENTION):
            measured = self._measure_request(query) if query["kind"] == "infer" else self._measure_training(query)
        return measured | {"note": f"{self._note} {measured.get('note', '')}".strip()}

    def _ids(self, batch: int, length: int) -> Tensor:
        return torch.randint(FIRST_ORDINARY_TOKEN, self._vocab, (batch, length), device=DEVICE)

    def _measure_request(self, query: Row) -> Row:
        self._model.eval()
        prompt = self._ids(query["batch"], query["input_tokens"])

        def generate(tokens: int = query["output_tokens"]) -> None:
            mask = torch.ones_like(prompt)
            self._model.generate(
                prompt, attention_mask=mask, min_new_tokens=tokens, max_new_tokens=tokens, do_sample=False
            )
            torch.cuda.synchronize()

        generate(WARM_UP_TOKENS)
        return timing.request_columns(query, *timing.repeated(generate, self._meter))

    @contextlib.contextmanager
    def _adapted(self, query: Row) -> Iterator[None]:
        """PEFT's adapters as they come, which is in fp32."""
        peft: Any = importlib.import_module("peft")
        part = ".self_attn." if query["lora_targets"] == "attention" else ".layers."
        targets = [name for name, x in self._model.named_modules() if part in name and isinstance(x, torch.nn.Linear)]
        config = peft.LoraConfig(r=query["lora_rank"], target_modules=targets, use_dora=query["finetune"] == "dora")
        adapted = peft.get_peft_model(self._model, config)
        try:
            yield
        finally:
            self._model = adapted.unload().requires_grad_()

    def _measure_training(self, query: Row) -> Row:
        with self._adapted(query) if "lora_rank" in query else contextlib.nullcontext():
            return self._measure_steps(query)

    def _measure_steps(self, query: Row) -> Row:
        """Weights, gradients and fused AdamW state are all bf16; gradients are freed after each step.

        Adapters run under autocast, as the Trainer's bf16 has them."""
        model = self._model.train()
        if query["recompute"] == "full":
            model.gradient_checkpointing_enable()
        else:
            model.gradient_checkpointing_disable()
        optimizer = torch.optim.AdamW([x for x in model.parameters() if x.requires_grad], lr=1e-6, fused=True)
        batch = self._ids(query["micro_batch"], query["seq_len"])

        def step() -> None:
            with torch.autocast(DEVICE, BF16, enabled="lora_rank" in query):
                loss = model(batch, labels=batch, use_cache=False).loss
            loss.backward()
            optimizer.step()
            optimizer.zero_grad()
            torch.cuda.synchronize()

        try:
            step()  # creates the optimizer's state
            step()  # and the allocator makes room beside it
            torch.cuda.reset_peak_memory_stats()
            seconds, reading = timing.repeated(step, self._meter)
        except torch.OutOfMemoryError:
            return {"measured_oom": 1}
        finally:
            optimizer.zero_grad()
        peak_gib = torch.cuda.max_memory_allocated() / 2**30
        measured = {
            "measured_oom": 0,
            "measured_step_time_s": round(seconds, 4),
            "measured_memory_gib": round(peak_gib, 2),
        }
        return measured | timing.power_columns(reading)
