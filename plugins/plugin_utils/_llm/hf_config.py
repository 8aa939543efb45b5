"""A model's shape, from its config.json and the size of its weights."""

from __future__ import annotations

import json
import math
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from ...module_utils._host.problem import Problem
from .hf_layers import HEADS, HIDDEN, KV_HEADS, Config, Layer, read_layers

# Where a model with several parts keeps its language model's settings.
NESTED = ("thinker_config", "text_config", "language_config", "llm_config")
CONTEXTS = (
    "max_position_embeddings n_positions max_seq_len seq_length max_sequence_length max_seq_length seq_len"
)
# What vLLM assumes where a config names none.
DEFAULT_CONTEXT = 2048
# With these, the config's context is already the scaled one.
ALREADY_SCALED = "su longrope llama3 yarn deepseek_yarn deepseek_llama_scaling proportional".split()
# The engines pad the vocabulary to a multiple of this, and then share it out.
VOCABULARY_PADDING = 64
# The kernels for experts make a quantisation block smaller, down to this.
LEAST_EXPERT_BLOCK = 32
# Where a checkpoint lists what it leaves unquantised, and how it names the networks that every token passes.
EXCEPTIONS = "modules_to_not_convert ignore ignored_layers exclude_modules dynamic extra_config".split()
DENSE_NETWORK = re.compile(r"down_proj|shared_experts?\b|mlp(?!\W+(gate|shared_expert_gate)\b)")


@dataclass(frozen=True)
class Model:
    layers: tuple[Layer, ...]
    hidden: int
    heads: int
    kv_heads: int
    # Of recurrent layers.
    state_heads: tuple[int, ...]
    vocabulary: int
    trained_context: int
    is_encoder: bool
    # The width of a quantisation block, which a device must have whole. It is 1 without any.
    block: int
    expert_block: int
    is_quantized: bool
    has_fp8_cache: bool
    # For each unquantised value in the files.
    stored_value_bytes: int
    # As stored. The embedding is also the size of the output layer, which may be the same tensor.
    embedding_bytes: int
    has_own_output: bool
    vision_bytes: int
    layer_bytes: tuple[int, ...]

    def indivisible(self, tensor: int, *, expert_parallel: bool = False) -> str | None:
        """What this tensor size does not divide."""
        if tensor == 1:
            return None
        if self.heads % tensor:
            return f"{self.heads} attention heads"
        if self.kv_heads % tensor and tensor % self.kv_heads:
            return f"{self.kv_heads} key-value heads"
        for heads in self.state_heads:
            if heads % tensor:
                return f"{heads} recurrent heads"
        widths = {(layer.width, self.block) for layer in self.layers}
        if not expert_parallel:
            widths |= {(layer.expert_width, self.expert_block) for layer in self.layers}
        for width, block in sorted(widths):
            if width % (tensor * block):
                return f"feed-forward width of {width}" + (f" in blocks of {block}" if block > 1 else "")
        if math.ceil(self.vocabulary / VOCABULARY_PADDING) * VOCABULARY_PADDING % tensor:
            return f"vocabulary of {self.vocabulary}"
        return None


def overridden(config: Mapping[str, Any], overrides: Mapping[str, Any]) -> dict[str, Any]:
    merged = dict(config)
    for key, value in overrides.items():
        both_nest = isinstance(value, Mapping) and isinstance(merged.get(key), Mapping)
        merged[key] = overridden(merged[key], value) if both_nest else value
    return merged


def read(document: object, weight_bytes: int, overrides: Mapping[str, Any] | None = None) -> Model:
    if not isinstance(document, Mapping):
        raise Problem("config.json is not a JSON object.", "Name a model in Hugging Face's format.")
    if weight_bytes <= 0:
        raise Problem("The model has no weights.", "Name a model with .safetensors files.")
    outer = config = Config(overridden(document, overrides or {}))
    for key in NESTED:
        if nested := config.part(key).values:
            config = Config({**config.values, **nested})
    hidden, heads, vocabulary = config.require(HIDDEN), config.require(HEADS), config.count("vocab_size")
    is_encoder = _is_encoder(config)
    layers = read_layers(config, is_encoder=is_encoder)
    quantization = config.part("quantization_config").values or outer.part("quantization_config").values
    tables = 1 if is_encoder or config.values.get("tie_word_embeddings", True) else 2
    parameters = sum(layer.parameters for layer in layers)
    density = weight_bytes / (parameters + tables * vocabulary * hidden)
    # Some checkpoints state their quantisation only in another file.
    is_quantized = bool(quantization) or density < 1.3
    value_bytes = 4 if not is_quantized and _is_float32(config, density) else 2
    # The files' size is a fact, and these are estimates, so they may not take all of it.
    embedding = min(vocabulary * hidden * value_bytes, weight_bytes * 9 // 10 // tables)
    vision = min(_vision_parameters(config) * value_bytes, (weight_bytes - tables * embedding) // 2)
    in_layers = weight_bytes - tables * embedding - vision
    state_heads = ("linear_num_key_heads", "linear_num_value_heads", "mamba_num_heads mamba_n_heads")
    block, exceptions = _block(Config(quantization)), str([quantization.get(key) for key in EXCEPTIONS])
    return Model(
        layers=layers,
        hidden=hidden,
        heads=heads,
        kv_heads=1 if config.count("kv_lora_rank") else config.kv_heads(KV_HEADS),
        state_heads=tuple(filter(None, map(config.count, state_heads))),
        vocabulary=vocabulary,
        trained_context=_trained_context(config),
        is_encoder=is_encoder,
        block=1 if DENSE_NETWORK.search(exceptions) else block,
        expert_block=min(block, LEAST_EXPERT_BLOCK),
        is_quantized=is_quantized,
        has_fp8_cache=_has_fp8_cache(Config(quantization)),
        stored_value_bytes=value_bytes,
        embedding_bytes=embedding,
        has_own_output=tables == 2,
        vision_bytes=vision,
        layer_bytes=tuple(-(-in_layers * layer.parameters // parameters) for layer in layers),
    )


def _is_encoder(config: Config) -> bool:
    kind = str(config.values.get("model_type", ""))
    return ("bert" in kind or kind in ("mpnet", "gte", "new")) and not config.values.get("is_decoder")


def _is_float32(config: Config, bytes_per_parameter: float) -> bool:
    # Some configs name no type, and some name the one that the model was trained in.
    stated = config.values.get("dtype") or config.values.get("torch_dtype")
    return stated in (None, "float32") and bytes_per_parameter > 3


def _vision_parameters(config: Config) -> int:
    vision = config.part("vision_config")
    return 12 * vision.count("depth num_hidden_layers") * vision.count("embed_dim hidden_size") ** 2


def _trained_context(config: Config) -> int:
    stated = [count for key in CONTEXTS.split() if (count := config.count(key))]
    context = config.count("model_max_length") or min(stated, default=DEFAULT_CONTEXT)
    kind = str(config.values.get("model_type", ""))
    if "roberta" in kind or kind == "mpnet":
        # Their positions start after the padding token's.
        return max(1, context - 2)
    rope = config.part("rope_scaling").values or config.part("rope_parameters").values
    factor = rope.get("factor")
    is_scaled = rope.get("rope_type", rope.get("type")) in ALREADY_SCALED or "gemma3" in kind
    if not is_scaled and isinstance(factor, (int, float)) and 1 < factor < 1e6:
        return int(context * factor)
    return context


def _block(quantization: Config) -> int:
    # mxfp4 names no block, and its kernels pad.
    groups = [
        Config(group)
        for group in quantization.part("config_groups").values.values()
        if isinstance(group, Mapping)
    ]
    sizes = []
    for part in (quantization, *(group.part("weights") for group in groups)):
        sizes += [
            part.values.get("group_size"),
            *part.items("weight_block_size"),
            *part.items("block_structure"),
        ]
    return max([1, *(size for size in sizes if isinstance(size, int))])


def _has_fp8_cache(quantization: Config) -> bool:
    """Whether the checkpoint makes the engines choose an 8-bit cache by themselves."""
    stated = quantization.values.get("kv_cache_quant_algo") or quantization.part("kv_cache_scheme").values
    is_modelopt = str(quantization.values.get("quant_method", "")).startswith("modelopt")
    return is_modelopt and (stated == "FP8" or '"num_bits": 8' in json.dumps(stated))
