"""What each of a model's layers keeps, reads and computes, from its header."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from ...module_utils._llm.stored_plan import Layer, Shape
from . import architectures
from .gguf_header import Tensor

# The cache holds 16-bit numbers, and all else 32-bit ones.
HALF, FLOAT = 2, 4
POOLINGS = {1: "mean", 2: "cls", 3: "last", 4: "rank"}
RECURRENT_TENSORS = ("ssm_", "shortconv", "time_mix")


@dataclass(frozen=True)
class Values:
    """A header's values under their architecture's name. Most may be one number, or one for each layer."""

    architecture: str
    own: Mapping[str, Any]

    @classmethod
    def of(cls, values: Mapping[str, Any]) -> Values:
        name = str(values.get("general.architecture"))
        return cls(name, {key.removeprefix(f"{name}."): value for key, value in values.items()})

    def get(self, key: str, layer: int | None = None, default: int = 0) -> int:
        """Without a layer, the largest."""
        value = self.own.get(key, default)
        if isinstance(value, list) and value:
            value = value[layer] if layer is not None and layer < len(value) else max(value)
        if not isinstance(value, int) or value < 0:
            raise ValueError(f"its {key} is {value!r:.40}")
        return int(value)


def shape(values: Values, layers: list[dict[str, Tensor]], embedding: Tensor) -> Shape:
    """`layers` has the tensors of each that llama.cpp loads, by their names within it."""
    width = values.get("embedding_length", default=embedding.shape[0])
    # Gemma 3n has four, and a prediction of each.
    streams = 8 if values.architecture == "gemma3n" else max(1, values.get("hyper_connection.count"))
    return Shape(
        layers=[_layer(values, number, tensors, width) for number, tensors in enumerate(layers)],
        skipped_layers=values.get("block_count") - len(layers),
        width=width,
        carried_width=width * streams,
        input_width=width * (1 + values.get("n_deepstack_layers")),
        per_layer_width=values.get("embedding_length_per_layer_input") * len(layers),
        vocabulary=embedding.shape[-1],
        embedding_type=embedding.kind,
        window=_window(values),
        indexer_heads=values.get("attention.indexer.head_count"),
        pooling=POOLINGS.get(values.get("pooling_type")),
        has_mamba=any("ssm_in.weight" in tensors for tensors in layers),
        is_encoder=values.architecture in architectures.ENCODERS,
        is_causal=bool(values.get("attention.causal", default=1)),
        is_known=values.architecture in architectures.KNOWN,
    )


def _layer(values: Values, number: int, tensors: Mapping[str, Tensor], width: int) -> Layer:
    has_window = _has_window(values, number)
    heads = values.get("attention.head_count", number)
    kv_heads = values.get("attention.head_count_kv", number, heads)
    key, value = (_head_size(values, name, width, has_window=has_window) for name in ("key", "value"))
    # Latent attention keeps one short vector, of which the value is a part.
    is_latent = bool(values.get("attention.key_length_mla"))
    cached = kv_heads * (key if is_latent else key + value)
    cached += values.get("attention.indexer.key_length") * (1 if is_latent else 2)
    attention = heads * (2 * max(key, value) + values.get("attention.key_length_mla"))
    attention += kv_heads * (key + value)

    is_recurrent = any(name.startswith(RECURRENT_TENSORS) for name in tensors)
    if values.architecture in architectures.HYBRIDS:
        if is_recurrent or not any(name.startswith("attn_output") for name in tensors):
            cached = attention = 0
    elif values.architecture not in architectures.KNOWN:
        is_recurrent = True
        # Some run their layers several times, with a cache for each time.
        cycles = max(1, values.get("hrm.h_cycles")) * (1 + values.get("hrm.l_cycles"))
        cached *= max(cycles, values.get("num_loops"), 1 + values.get("loop.count"))
    with_cache = values.get("block_count") - values.get("attention.shared_kv_layers")
    if values.architecture in architectures.KNOWN and (
        values.architecture in architectures.ENCODERS
        or number >= architectures.LAYERS_WITH_CACHE.get(values.architecture, with_cache)
    ):
        cached = 0

    state = _state(values, width) if is_recurrent else 0
    return Layer(
        read_bytes=sum(_read_bytes(values, number, name, tensor) for name, tensor in tensors.items()),
        cache_bytes=cached * HALF,
        has_window=has_window,
        state_bytes=state * FLOAT,
        work_bytes=_work(tensors, attention, values.get("expert_used_count", number), width) * FLOAT,
    )


def _head_size(values: Values, name: str, width: int, *, has_window: bool) -> int:
    heads = values.get("attention.head_count", 0) or values.get("attention.head_count")
    size = values.get(f"attention.{name}_length", default=width // heads if heads else 0)
    windowed = values.get(f"attention.{name}_length_swa", default=size)
    if values.architecture not in architectures.KNOWN:
        return max(size, windowed)
    return windowed if has_window else size


def _window(values: Values) -> int:
    family = architectures.WINDOWS.get(values.architecture)
    if values.architecture in architectures.ENCODERS:
        return values.get("attention.sliding_window")
    tokens = values.get("attention.sliding_window", default=family.tokens) if family else 0
    # Llama 4's size is fixed, and its header can only turn the window off.
    return family.tokens if family and tokens and values.architecture == "llama4" else tokens


def _has_window(values: Values, number: int) -> bool:
    if values.architecture not in architectures.WINDOWS or not _window(values):
        return False
    key = "attention.sliding_window_pattern"
    if isinstance(values.own.get(key), list):
        return bool(values.get(key, number))
    period = values.get(key, default=architectures.WINDOWS[values.architecture].period)
    return period == 0 or (number + 1) % period != 0


def _state(values: Values, width: int) -> int:
    """The numbers that a recurrent layer keeps for one request. A header has the sizes of only one kind."""
    inner, size, heads = (
        values.get(key) for key in ("ssm.inner_size", "ssm.state_size", "attention.head_count")
    )
    history = max(0, values.get("ssm.conv_kernel") - 1)
    mamba = history * (inner + 2 * values.get("ssm.group_count") * size) + inner * size
    convolution = width * max(0, values.get("shortconv.l_cache") - 1)
    delta = heads * values.get("kda.head_dim") * (values.get("kda.head_dim") + 3 * (history or 3))
    rwkv = width * (values.get("wkv.head_size") + values.get("token_shift_count", default=2))
    return mamba + convolution + delta + (rwkv if values.get("wkv.head_size") else 0)


def _read_bytes(values: Values, number: int, name: str, tensor: Tensor) -> int:
    """For one token, which meets only the active experts."""
    active, experts = values.get("expert_used_count", number), tensor.shape[-1]
    return tensor.size * active // experts if "_exps" in name and 0 < active < experts else tensor.size


def _work(tensors: Mapping[str, Tensor], attention: int, active: int, width: int) -> int:
    """The most numbers that are alive at once for one token, beside the layer's input and output."""

    def inputs(name: str) -> int:
        return tensors[f"{name}.weight"].shape[0] if f"{name}.weight" in tensors else 0

    def outputs(name: str) -> int:
        return tensors[f"{name}.weight"].shape[-1] if f"{name}.weight" in tensors else 0

    hidden = max(inputs("ffn_down"), inputs("ffn_down_shexp"))
    is_gated = any(name.startswith("ffn_gate") for name in tensors) or outputs("ffn_up") > hidden
    dense = (3 if is_gated else 1) * hidden
    each = inputs("ffn_down_exps")
    experts = active * max(3 * each, 2 * width + each) if each else 0
    # Qwen 3.5's queries come with a gate of their own size.
    attention += 2 * max(0, outputs("attn_q") - inputs("attn_output"))
    recurrent = 3 * outputs("shortconv.in_proj")
    if outputs("ssm_in"):
        recurrent = 3 * outputs("ssm_in") + 2 * inputs("ssm_out")
    elif inputs("ssm_out"):
        recurrent = 3 * outputs("attn_qkv")
    return max(dense, experts, attention, recurrent)
