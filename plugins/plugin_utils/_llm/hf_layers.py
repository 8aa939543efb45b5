"""Each layer of a model in Hugging Face's format: its share of the weights, and what it caches."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from ...module_utils._host.problem import Problem

# Each setting has several names. The first is the usual one.
LAYERS = "num_hidden_layers n_layer n_layers num_layers"
HIDDEN = "hidden_size n_embd d_model dim"
HEADS = "num_attention_heads n_head n_heads"
KV_HEADS = "num_key_value_heads num_kv_heads n_head_kv multi_query_group_num"
WIDTH = "intermediate_size n_inner ffn_hidden_size ffn_dim hidden_dim"
EXPERTS = "num_local_experts num_experts n_routed_experts moe_num_experts"
MOST_LAYERS = 1000
FULL, SLIDING, RECURRENT, DENSE, MIXTURE = "full", "sliding", "recurrent", "dense", "mixture"
# Any other kind is taken for full attention, which caches the most.
KINDS = {
    "sliding_attention": SLIDING,
    "chunked_attention": SLIDING,
    "linear_attention": RECURRENT,
    "mamba": RECURRENT,
    "conv": RECURRENT,
    "mlp": DENSE,
    "moe": MIXTURE,
}
# Nemotron-H's pattern, in which a layer is either a mixer or a feed-forward network.
LETTERS = {"M": RECURRENT, "-": DENSE, "E": MIXTURE}


@dataclass(frozen=True)
class Layer:
    # An estimate, which only shares out the weights' real size.
    parameters: int = 0
    # Of the feed-forward network that every token passes, and of each expert. Zero without one.
    width: int = 0
    expert_width: int = 0
    # Devices share out the cache's heads, and repeat them if there are too few. Latent attention has one.
    kv_heads: int = 1
    # What a head caches for each token: of the whole context, and of the last `window` tokens.
    context_values: int = 0
    window_values: int = 0
    window: int = 0
    # For each request, however long.
    state_bytes: int = 0


class Config:
    def __init__(self, values: Mapping[str, Any]) -> None:
        self.values = values

    def count(self, names: str) -> int:
        """The first of these settings that is there, or zero. One with a value a layer gives its largest."""
        for name in names.split():
            value = self.values.get(name)
            listed = value if isinstance(value, list) else [value]
            numbers = [one for one in listed if isinstance(one, (int, float)) and 1 <= one < 2**31]
            if numbers:
                return int(max(numbers))
        return 0

    def require(self, names: str) -> int:
        if found := self.count(names):
            return found
        raise Problem(
            f"config.json has no positive number as {names.split()[0]}, so the model cannot be planned.",
            "Name a language model in Hugging Face's format, or serve a GGUF of it with llama.cpp.",
        )

    def part(self, name: str) -> Config:
        value = self.values.get(name)
        return Config(value if isinstance(value, Mapping) else {})

    def items(self, name: str) -> list[Any]:
        value = self.values.get(name)
        return value if isinstance(value, list) else []

    def kv_heads(self, names: str) -> int:
        if self.values.get("multi_query") and not self.values.get("new_decoder_architecture"):
            return 1
        return self.count(names) or self.require(HEADS)


def read_layers(config: Config, *, is_encoder: bool) -> tuple[Layer, ...]:
    blocks = [LETTERS.get(letter, FULL) for letter in str(config.values.get("hybrid_override_pattern") or "")]
    if not blocks and config.values.get("model_type") == "nemotron_h":
        blocks = [KINDS.get(str(kind), FULL) for kind in config.items("layers_block_type")]
    count = len(blocks) or config.require(LAYERS)
    if count > MOST_LAYERS:
        raise Problem(f"config.json has {count} layers.", f"Name a model with at most {MOST_LAYERS}.")
    layers = []
    for index in range(count):
        if not blocks:
            mixer = _mixer(config, _kind(config, index), index)
            network = _network(config, has_experts=_has_experts(config, index))
        elif blocks[index] in (DENSE, MIXTURE):
            mixer, network = Layer(), _network(config, has_experts=blocks[index] == MIXTURE)
        else:
            mixer, network = _mixer(config, blocks[index], index), Layer()
        if is_encoder:
            mixer = Layer(mixer.parameters)
        parameters = mixer.parameters + network.parameters
        layers.append(
            replace(mixer, parameters=parameters, width=network.width, expert_width=network.expert_width)
        )
    return tuple(layers)


def _kind(config: Config, index: int) -> str:
    if index < len(listed := config.items("layer_types") or config.items("layers_block_type")):
        return KINDS.get(str(listed[index]), FULL)
    if index < len(listed := config.items("attn_type_list")):
        return FULL if listed[index] else RECURRENT
    if index < len(listed := config.items("hybrid_layer_pattern")):
        return SLIDING if listed[index] else FULL
    if index + 1 in config.part("linear_attn_config").items("kda_layers"):
        return RECURRENT
    if period := config.count("full_attention_interval"):
        return RECURRENT if (index + 1) % period else FULL
    family = str(config.values.get("model_type"))
    usual = {"gemma2": 2, "gemma3": 6, "gemma3_text": 6}.get(family, 0)
    if period := config.count("sliding_window_pattern") or usual:
        return SLIDING if (index + 1) % period else FULL
    # Other families state a window that they never use.
    return SLIDING if family in ("mistral", "phi3", "starcoder2") else FULL


def _mixer(config: Config, kind: str, index: int) -> Layer:
    hidden, heads = config.require(HIDDEN), config.require(HEADS)
    if kind == RECURRENT:
        return Layer(5 * hidden * hidden, state_bytes=_state_bytes(config))
    size = config.count("head_dim kv_channels attention_head_dim") or max(1, hidden // heads)
    window = config.count("sliding_window sliding_window_size attention_chunk_size")
    # Sparse attention has an index beside its cache.
    index_values = config.count("index_head_dim")
    if rank := config.count("kv_lora_rank"):
        values = rank + config.count("qk_rope_head_dim") + index_values
        return Layer(4 * hidden * hidden, context_values=values)
    if index < len(ratios := config.items("compress_ratios")):
        # One entry for every few tokens, beside a window. Keys are also the values.
        ratio = ratios[index] if isinstance(ratios[index], int) else 1
        values = -(-(size + index_values) // ratio) if ratio > 0 else 0
        return Layer(4 * hidden * hidden, context_values=values, window_values=size, window=window)
    is_sliding = kind == SLIDING and window
    own = "swa_num_key_value_heads" if is_sliding else "num_global_key_value_heads"
    kv_heads = config.kv_heads(f"{own} {KV_HEADS}")
    size = config.count("swa_head_dim" if is_sliding else "global_head_dim") or size
    values = size + (config.count("v_head_dim") or size)
    layer = Layer(hidden * values * (heads + kv_heads), kv_heads=kv_heads)
    if is_sliding:
        return replace(layer, window_values=values, window=window)
    return replace(layer, context_values=values)


def _state_bytes(config: Config) -> int:
    """A matrix for each head, and a short convolution's inputs, in 32 bits."""
    linear = config.part("linear_attn_config")
    if heads := config.count("linear_num_value_heads"):
        inner, state = heads * config.count("linear_value_head_dim"), config.count("linear_key_head_dim")
    elif heads := linear.count("num_heads"):
        inner, state = heads * linear.count("head_dim"), linear.count("head_dim")
    else:
        inner = config.count("mamba_num_heads mamba_n_heads") * config.count("mamba_head_dim mamba_d_head")
        state = config.count("ssm_state_size mamba_d_state state_size")
    return 4 * (inner or 2 * config.require(HIDDEN)) * ((state or 128) + 8)


def _has_experts(config: Config, index: int) -> bool:
    if index < config.count("first_k_dense_replace num_dense_layers") or index in config.items(
        "mlp_only_layers"
    ):
        return False
    if index < len(listed := config.items("moe_layer_freq")):
        return bool(listed[index])
    step = config.count("decoder_sparse_step interleave_moe_layer_step") or 1
    return config.count(EXPERTS) > 1 and (index + 1) % step == 0


def _network(config: Config, *, has_experts: bool) -> Layer:
    hidden = config.require(HIDDEN)
    width = config.count(f"intermediate_size_mlp {WIDTH}") or 4 * hidden
    # Most have a gate beside their two projections.
    gated = config.values.get("hidden_act") not in ("gelu", "relu") and "n_embd" not in config.values
    if not has_experts:
        return Layer((3 if gated else 2) * hidden * width, width=width)
    expert = config.count(f"moe_intermediate_size {WIDTH}") or width
    shared = config.count("shared_expert_intermediate_size moe_shared_expert_intermediate_size")
    shared = shared or config.count("n_shared_experts") * expert
    return Layer(3 * hidden * (config.count(EXPERTS) * expert + shared), width=shared, expert_width=expert)
