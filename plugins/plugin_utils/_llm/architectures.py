"""What llama.cpp knows of a family of models, and their files do not say."""

from __future__ import annotations

from typing import NamedTuple


class Window(NamedTuple):
    # One layer of so many sees the whole context. A header may give another pattern.
    period: int
    # Where the header gives no size. With 0, such a model has no window.
    tokens: int = 0


WINDOWS = {
    "cohere2": Window(4),
    "gemma2": Window(2, 4096),
    "gemma3": Window(6),
    "gemma3n": Window(5),
    "gemma4": Window(1),
    "gpt-oss": Window(2),
    "llama4": Window(4, 8192),
    "mimo2": Window(1),
    "olmo2": Window(4),
    "step35": Window(1),
}
# Only so many of its first layers have a cache, which the others read.
LAYERS_WITH_CACHE = {"gemma3n": 20}
# Each layer has a cache, a recurrent state, or neither.
HYBRIDS = {
    *("granitehybrid", "jamba", "lfm2", "lfm2moe", "mamba", "mamba2", "nemotron_h", "nemotron_h_moe"),
    *("qwen35", "qwen35moe", "qwen3next"),
}
# They read their whole input at once, keep no cache, and predict no token.
ENCODERS = {
    *("bert", "eurobert", "gemma-embedding", "gemma-embedding2", "jina-bert-v2", "jina-bert-v3"),
    *("modern-bert", "neo-bert", "nomic-bert", "nomic-bert-moe"),
}
# It loads the embedding again as a head, which it never uses.
ENCODERS_WITH_HEAD = {"gemma-embedding"}
PLAIN = {
    *("bailingmoe2", "command-r", "deepseek", "deepseek2", "dots1", "ernie4_5", "ernie4_5-moe", "gemma"),
    *("glm4", "glm4moe", "granite", "granitemoe", "hunyuan-dense", "hunyuan-moe", "internlm2", "llama"),
    *("minimax-m2", "mistral3", "mistral4", "olmoe", "phi3", "qwen2", "qwen2moe", "qwen2vl", "qwen3"),
    *("qwen3moe", "qwen3vl", "qwen3vlmoe", "seed_oss", "smollm3", "starcoder2"),
}
# Any other is planned with all that its header could mean.
KNOWN = {*WINDOWS, *HYBRIDS, *ENCODERS, *PLAIN}
