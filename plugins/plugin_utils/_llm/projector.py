"""A projector, the file that lets a model see or hear: which one is a model's, and what it takes."""

from __future__ import annotations

import re
from collections.abc import Iterable

from ...module_utils._host.problem import Problem
from ...module_utils._llm.stored_plan import Shape
from .gguf_header import REMEDY, Header
from .gguf_model import SHARD
from .gguf_shape import FLOAT, Values

# Of one projector in several precisions, the first of these.
PRECISIONS = ("f16", "bf16", "q8_0", "f32")
# The words of a file's name that say how its weights are stored, and not which model it is.
STORAGE = re.compile(
    r"(?<![a-z0-9])(mmproj|model|ggml|ud|i1|b?fp?\d+|[it]?q\d(_[a-z0-9]{1,3})*|(mx|nv)fp4(_moe)?)(?![a-z0-9])"
)
COMPANION = re.compile(r"mmproj|imatrix|^mtp-", re.IGNORECASE)
# The most patches of one image, for the kinds that take images of any size. None for those that scale to one.
PATCHES = {
    **dict.fromkeys(("gemma3", "idefics3", "internvl", "llama4", "mlp", "ldp", "ldpv2", "adapter")),
    **dict.fromkeys(("pixtral", "kimivl"), 4096),
    "gemma4v": 512 * 9,
    "hunyuanvl": 16384 * 4,
    "youtuvl": 62500 * 4,
}
USUAL_PATCHES, AUDIO_FRAMES = 4096 * 4, 3000
# llama.cpp starts with an image of this many, even if the header allows fewer.
WARM_UP_PATCHES = 46 * 46 * 4
# Positions and padding, in numbers for each patch.
SMALL_INPUTS = 16


def is_projector(name: str) -> bool:
    base = name.lower()
    return "mmproj" in base and base.endswith(".gguf")


def choose(model_file: str, others: Iterable[str]) -> str | None:
    """The one that is named after the model, or after nothing where all the other files are that model."""
    files = sorted(name for name in others if name.lower().endswith(".gguf"))
    own = _stem(model_file)
    is_alone = all(_stem(name) == own for name in files if not COMPANION.search(name))
    projectors = [name for name in files if is_projector(name)]
    found = [name for name in projectors if own and _stem(name) == own]
    if not found and is_alone:
        found = [name for name in projectors if not _stem(name)]

    def rank(name: str) -> int:
        words = re.split(r"[-.]", name.lower())
        return next((n for n, precision in enumerate(PRECISIONS) if precision in words), len(PRECISIONS))

    return min(found, key=rank, default=None)


def candidates(model_file: str, others: Iterable[str]) -> list[str]:
    """Those whose names do not rule the model out."""
    own = _stem(model_file)
    return sorted(
        name for name in others if is_projector(name) and (_stem(name) in own or own in _stem(name))
    )


def size(header: Header, place: str, model: Shape) -> int:
    """Of its weights and its compute buffer."""
    values = Values.of(header.values)
    if values.architecture != "clip":
        raise Problem(
            f"{place} is not a projector (its kind is {values.architecture}).",
            "Name the model's file mmproj-*.gguf, or set projector: false.",
        )
    try:
        given = values.get("vision.projection_dim") or values.get("audio.projection_dim")
        work = max(_work(values, "vision", _patches(values)), _work(values, "audio", AUDIO_FRAMES))
    except ValueError as error:
        raise Problem(f"{place} is damaged: {error}.", REMEDY) from None
    # Not every header states it truly, but the last matrix has it.
    width = model.width
    has_width = any(width in tensor.shape for name, tensor in header.tensors.items() if ".blk." not in name)
    if given != width and not has_width:
        raise Problem(
            f"{place} is another model's projector: its width is {given}, and the model's {width}.",
            "Name the model's own projector, or set projector: false.",
        )
    return sum(tensor.size for tensor in header.tensors.values()) + work


def _stem(name: str) -> str:
    base = name.lower()
    base = found[1] if (found := SHARD.fullmatch(base)) else base.removesuffix(".gguf")
    return re.sub(r"[^a-z0-9]", "", STORAGE.sub("", base))


def _patches(values: Values) -> int:
    kind = str(values.own.get("projector_type") or values.own.get("vision.projector_type"))
    area = max(1, values.get("vision.patch_size")) ** 2
    fixed = values.get("vision.image_size") ** 2 // area
    if pixels := values.get("vision.image_max_pixels"):
        return max(pixels // area, WARM_UP_PATCHES)
    return max(fixed, PATCHES.get(kind, USUAL_PATCHES) or 0)


def _work(values: Values, part: str, patches: int) -> int:
    """The compute buffer for the largest input."""
    width, hidden = values.get(f"{part}.embedding_length"), values.get(f"{part}.feed_forward_length")
    pixels = 3 * values.get(f"{part}.patch_size") ** 2
    # Qwen 2.5's layers see windows of the image, which takes a mask.
    mask = 2 * patches if values.get(f"{part}.n_wa_pattern") else 0
    is_gated = values.get("use_silu")
    each = max(pixels, (3 if is_gated else 1) * hidden, 2 * width) + 3 * width + mask + SMALL_INPUTS
    return patches * each * FLOAT if width else 0
