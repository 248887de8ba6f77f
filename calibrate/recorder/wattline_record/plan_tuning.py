"""Which fine-tuning steps to measure: adapters and checkpointing, on models that differ in what they keep."""

import itertools
import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from .plan_kernels import log_uniform
from .plan_models import TRAINING_STATE_COPIES, WORKSPACE_BYTES
from .rows import Row
from .shapes import BF16_BYTES, SHAPES

MAX_ACTIVE_WORK = 1.3e14  # tokens times the parameters that each meets: about two seconds on a fast card
BYTES_FOR_A_TOKEN = 4 << 20  # most of these models keep more without checkpoints
LORA_RANKS = (8, 16, 64)


@dataclass(frozen=True)
class Tunable:
    """A model as Transformers builds it. The counts are rough, and only choose what to measure."""

    config: Row
    parameters: float
    active_parameters: float
    is_cut: bool = False  # it has only its first layers, so that all its training state fits one card


def _config(family: str, layers: int, hidden: int, heads: int, kv_heads: int, vocab: int, **rest: object) -> Row:
    sizes = {"num_hidden_layers": layers, "hidden_size": hidden, "vocab_size": vocab}
    return {"model_type": family, "num_attention_heads": heads, "num_key_value_heads": kv_heads, **sizes, **rest}


# What SHAPES cannot describe: windows, capped logits, more norms, latent attention and experts.
# fmt: off
OTHERS = {
    "qwen3-30b-a3b": Tunable(_config(
        "qwen3_moe", 8, 2048, 32, 4, 151936, head_dim=128, moe_intermediate_size=768, num_experts=128,
        num_experts_per_tok=8, norm_topk_prob=True), 5.6e9, 0.8e9, is_cut=True),
    "gemma-2-2b": Tunable(_config(
        "gemma2", 26, 2304, 8, 4, 256000, head_dim=256, intermediate_size=9216, sliding_window=4096), 2.6e9, 2.6e9),
    "deepseek-v2-lite": Tunable(_config(
        "deepseek_v2", 9, 2048, 16, 16, 102400, intermediate_size=10944, moe_intermediate_size=1408,
        n_routed_experts=64, n_shared_experts=2, num_experts_per_tok=6, first_k_dense_replace=1, q_lora_rank=None,
        kv_lora_rank=512, qk_nope_head_dim=128, qk_rope_head_dim=64, v_head_dim=128), 5.2e9, 1e9, is_cut=True),
    "olmo-2-7b": Tunable(_config("olmo2", 32, 4096, 32, 32, 100352, intermediate_size=11008), 7.3e9, 7.3e9),
    "mixtral-8x7b": Tunable(_config(
        "mixtral", 4, 4096, 32, 8, 32000, intermediate_size=14336, num_local_experts=8, num_experts_per_tok=2),
        6.1e9, 1.7e9, is_cut=True),
    "gemma-3-1b": Tunable(_config(
        "gemma3_text", 26, 1152, 4, 1, 262144, head_dim=256, intermediate_size=6912, sliding_window=512), 1e9, 1e9),
}
# fmt: on


def tunable(name: str) -> Tunable:
    if name in OTHERS:
        return OTHERS[name]
    parameters = SHAPES[name].weight_bytes / BF16_BYTES
    return Tunable(SHAPES[name].config, parameters, parameters)


def _sizes(rng: random.Random, model: Tunable, least_tokens: int, most_tokens: int) -> Row:
    most_tokens = max(least_tokens, min(most_tokens, int(MAX_ACTIVE_WORK / model.active_parameters)))
    batch = rng.choice([1, 2, 4, 8])
    length = log_uniform(rng, least_tokens // batch, most_tokens // batch, 128)
    return {"gpus": 1, "micro_batch": batch, "global_batch": batch, "seq_len": length}


def _round(rng: random.Random, model: Tunable, memory_bytes: int) -> Iterator[Row]:
    """One size is past what the card holds, since running out of memory is a result too."""
    has_experts = model.active_parameters < model.parameters  # PEFT adapts no stack of experts unless it is named

    def adapters(method: str = "lora", targets: str = "attention" if has_experts else "all") -> Row:
        return {"finetune": method, "lora_rank": rng.choice(LORA_RANKS), "lora_targets": targets}

    yield adapters() | {"recompute": "none"} | _sizes(rng, model, 3072, 16384)
    too_many = {
        "gpus": 1,
        "micro_batch": 8,
        "global_batch": 8,
        "seq_len": memory_bytes // BYTES_FOR_A_TOKEN // 1024 * 128,
    }
    yield adapters() | {"recompute": "none"} | too_many
    yield adapters() | {"recompute": "full"} | _sizes(rng, model, 4096, 32768)
    if not has_experts:
        variant = rng.choice([adapters(targets="attention"), adapters(targets="attention"), adapters("dora")])
        yield variant | {"recompute": rng.choice(["none", "full"])} | _sizes(rng, model, 2048, 8192)
    if TRAINING_STATE_COPIES * BF16_BYTES * model.parameters < memory_bytes:
        yield {"finetune": "full", "recompute": "full"} | _sizes(rng, model, 4096, 32768)
        if has_experts:
            yield {"finetune": "full", "recompute": "none"} | _sizes(rng, model, 2048, 16384)


def stream(seed: int, models: Sequence[str], memory_bytes: int) -> Iterator[Row]:
    """The dense models that were asked for, in turn with the others. Ends only if none of them fits."""
    names = [name for pair in itertools.zip_longest(models, OTHERS) for name in pair if name]
    fitting = [name for name in names if BF16_BYTES * tunable(name).parameters + WORKSPACE_BYTES < memory_bytes]
    for turn, name in enumerate(itertools.cycle(fitting)):
        model, rng = tunable(name), random.Random(f"tuning {name} {seed} {turn // len(fitting)}")
        setup = {"kind": "train", "model": name, "framework": "hf", "dtype": "bf16", "optimizer": "adamw-bf16"}
        if model.is_cut:
            setup |= {"model.layers": model.config["num_hidden_layers"]}
        yield from (setup | query for query in _round(rng, model, memory_bytes))
