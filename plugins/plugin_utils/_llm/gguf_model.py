"""What a GGUF model takes, from the headers of its files. No weight is read."""

from __future__ import annotations

import re
from collections.abc import Mapping

from ...module_utils._host.problem import Problem
from ...module_utils._llm.stored_plan import Model, Shard
from . import architectures, gguf_shape
from .gguf_header import REMEDY, Header, Tensor
from .gguf_shape import Values
from .placement import MOST_LAYERS

SHARD = re.compile(r"(.*)-(\d{5})-of-(\d{5})\.gguf", re.IGNORECASE | re.DOTALL)
LAYER = re.compile(r"blk\.(\d{1,9})\.(.*)")
# Of the tensors outside the layers, some are with the first, the inputs in RAM, and the rest with the head.
WITH_FIRST_LAYER = ("token_embd_norm", "per_layer_model_proj", "per_layer_proj_norm", "rope_")
INPUTS = ("token_embd", "token_types", "position_embd", "per_layer_token_embd", "value_embd", "masked_embd")
EMBEDDING = "token_embd.weight"


def shard_names(name: str) -> list[str]:
    """All of a model's files, from the path of any."""
    found = SHARD.fullmatch(name)
    count = int(found[3]) if found else 0
    return (
        [f"{found[1]}-{n:05}-of-{count:05}{name[-5:]}" for n in range(1, count + 1)]
        if found and count
        else [name]
    )


def describe(headers: list[Header], *, key: str, name: str, places: list[str], shards: list[Shard]) -> Model:
    place, values, tensors = places[0], Values.of(headers[0].values), _all_tensors(headers, places[0])
    count = values.own.get("block_count")
    if not isinstance(count, int) or not 0 < count <= MOST_LAYERS or EMBEDDING not in tensors:
        raise Problem(
            f"{place} is not a language model (its kind is {values.architecture}).",
            "Name a language model in llm_model.",
        )
    try:
        layers, embedding, head = _sort(tensors, count - values.get("nextn_predict_layers"))
        shape = gguf_shape.shape(values, layers, tensors[EMBEDDING])
        trained_context = values.get("context_length") or None
    except ValueError as error:
        raise Problem(f"{place} is damaged: {error}.", REMEDY) from None
    has_head = not shape.is_encoder or values.architecture in architectures.ENCODERS_WITH_HEAD
    tied = tensors[EMBEDDING].size if has_head and "output.weight" not in tensors else 0
    return Model(
        key=key,
        name=name,
        places=places,
        shards=shards,
        layer_bytes=[sum(tensor.size for tensor in layer.values()) for layer in layers],
        embedding_bytes=embedding,
        head_bytes=head + tied,
        tied_bytes=tied,
        cache_bytes_per_token=max(layer.cache_bytes for layer in shape.layers),
        trained_context=trained_context,
        shape=shape,
    )


def _all_tensors(headers: list[Header], place: str) -> dict[str, Tensor]:
    values = headers[0].values
    tensors = {name: tensor for header in headers for name, tensor in header.tensors.items()}
    expected = values.get("split.count") or 1
    is_whole = values.get("split.tensors.count", len(tensors)) == len(tensors)
    if (
        expected != len(headers)
        or not is_whole
        or [header.values.get("split.no", 0) for header in headers] != list(range(len(headers)))
    ):
        remedy = "Keep one model's files together, under their names NAME-00001-of-0000N.gguf."
        raise Problem(f"{place} belongs to a model of {expected} files, and these are not they.", remedy)
    return tensors


def _sort(tensors: Mapping[str, Tensor], count: int) -> tuple[list[dict[str, Tensor]], int, int]:
    """The tensors of the first `count` layers, and the bytes of the embedding and of the head.

    Later layers are for multi-token prediction, and llama.cpp does not load them.
    """
    if count < 1:
        raise ValueError("all its layers are for multi-token prediction")
    layers: list[dict[str, Tensor]] = [{} for _ in range(count)]
    with_first, embedding, head = {}, 0, 0
    for name, tensor in tensors.items():
        if found := LAYER.match(name):
            if int(found[1]) < count:
                layers[int(found[1])][found[2]] = tensor
        elif name.startswith(WITH_FIRST_LAYER):
            with_first[name] = tensor
        elif name.startswith(INPUTS):
            embedding += tensor.size
        else:
            head += tensor.size
    if not all(layers):
        raise ValueError(f"it has no weights for layer {layers.index({})}")
    layers[0] |= with_first
    return layers, embedding, head
