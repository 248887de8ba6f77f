"""Dimensions of the dense decoders that the recorder runs, under wattline's names for them."""

from dataclasses import dataclass

from .rows import Row

BF16_BYTES = 2


@dataclass(frozen=True)
class Shape:
    """RMSNorm, RoPE, full causal attention and a SiLU-gated MLP in every layer."""

    family: str  # model_type in Transformers
    layers: int
    hidden: int
    intermediate: int
    heads: int
    kv_heads: int
    head_dim: int
    vocab: int
    tied: bool = False

    @property
    def config(self) -> Row:
        """As Transformers has it."""
        return {
            "model_type": self.family,
            "num_hidden_layers": self.layers,
            "hidden_size": self.hidden,
            "intermediate_size": self.intermediate,
            "num_attention_heads": self.heads,
            "num_key_value_heads": self.kv_heads,
            "head_dim": self.head_dim,
            "vocab_size": self.vocab,
            "tie_word_embeddings": self.tied,
            "sliding_window": None,
        }

    @property
    def qkv_bias(self) -> bool:
        return self.family == "qwen2"

    @property
    def qk_norm(self) -> bool:
        return self.family == "qwen3"

    @property
    def qkv_width(self) -> int:
        return (self.heads + 2 * self.kv_heads) * self.head_dim

    @property
    def layer_parameters(self) -> int:
        """Matrix elements of all layers together."""
        return self.layers * self.hidden * (self.qkv_width + self.heads * self.head_dim + 3 * self.intermediate)

    @property
    def weight_bytes(self) -> int:
        return BF16_BYTES * (self.layer_parameters + (1 if self.tied else 2) * self.vocab * self.hidden)

    @property
    def kv_bytes_per_token(self) -> int:
        return BF16_BYTES * 2 * self.layers * self.kv_heads * self.head_dim


# Neighbours differ in size and in attention, so that a short recording still sees a spread.
SHAPES = {
    "llama-3.1-8b": Shape("llama", 32, 4096, 14336, 32, 8, 128, 128256),
    "qwen3-1.7b": Shape("qwen3", 28, 2048, 6144, 16, 8, 128, 151936, tied=True),
    "llama-2-13b": Shape("llama", 40, 5120, 13824, 40, 40, 128, 32000),
    "qwen2.5-3b": Shape("qwen2", 36, 2048, 11008, 16, 2, 128, 151936, tied=True),
    "mistral-small-24b": Shape("mistral", 40, 5120, 32768, 32, 8, 128, 131072),
    "phi-3-mini": Shape("phi3", 32, 3072, 8192, 32, 32, 96, 32064),
    "qwen3-0.6b": Shape("qwen3", 28, 1024, 3072, 16, 8, 128, 151936, tied=True),
    "yi-1.5-9b": Shape("llama", 48, 4096, 11008, 32, 4, 128, 64000),
    "qwen3-4b": Shape("qwen3", 36, 2560, 9728, 32, 8, 128, 151936, tied=True),
    "phi-4": Shape("phi3", 40, 5120, 17920, 40, 10, 128, 100352),
    "qwen2.5-1.5b": Shape("qwen2", 28, 1536, 8960, 12, 2, 128, 151936, tied=True),
    "mistral-nemo-12b": Shape("mistral", 40, 5120, 14336, 32, 8, 128, 131072),
    "llama-3.2-1b": Shape("llama", 16, 2048, 8192, 32, 8, 64, 128256, tied=True),
    "llama-2-7b": Shape("llama", 32, 4096, 11008, 32, 32, 128, 32000),
    "llama-3.2-3b": Shape("llama", 28, 3072, 8192, 24, 8, 128, 128256, tied=True),
    "qwen2.5-7b": Shape("qwen2", 28, 3584, 18944, 28, 4, 128, 152064),
    "qwen2.5-0.5b": Shape("qwen2", 24, 896, 4864, 14, 2, 64, 151936, tied=True),
}
