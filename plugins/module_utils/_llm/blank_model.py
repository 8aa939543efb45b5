"""A GGUF model of zeros, on which llama.cpp shows how fast a device reads weights. It takes no disk space."""

from __future__ import annotations

import struct
from pathlib import Path

WIDTH, HIDDEN, HEADS, VOCABULARY = 2048, 5632, 16, 256
# GGUF's codes for values and for tensors.
UINT32, FLOAT32, STRING = 4, 6, 8
F32, Q8_0 = 0, 8
LAYER = {
    **{f"attn_{name}": (WIDTH, WIDTH) for name in ("q", "k", "v", "output")},
    **{"ffn_gate": (WIDTH, HIDDEN), "ffn_up": (WIDTH, HIDDEN), "ffn_down": (HIDDEN, WIDTH)},
    **{"attn_norm": (WIDTH,), "ffn_norm": (WIDTH,)},
}


def write(path: Path, about: int) -> int:
    """Return the bytes of its weights, which are near `about`."""
    layers = max(1, about // sum(map(_size, LAYER.values())))
    tensors = {"token_embd": (WIDTH, VOCABULARY), "output_norm": (WIDTH,)}
    tensors.update({f"blk.{index}.{name}": shape for index in range(layers) for name, shape in LAYER.items()})
    counts = {
        "block_count": layers,
        "context_length": 512,
        "embedding_length": WIDTH,
        "vocab_size": VOCABULARY,
    }
    counts.update({"feed_forward_length": HIDDEN, "attention.head_count": HEADS})
    values = {
        "general.architecture": struct.pack("<I", STRING) + _text("llama"),
        "tokenizer.ggml.model": struct.pack("<I", STRING) + _text("none"),
        "llama.attention.layer_norm_rms_epsilon": struct.pack("<If", FLOAT32, 1e-5),
        **{f"llama.{key}": struct.pack("<II", UINT32, count) for key, count in counts.items()},
    }
    header, offset = b"GGUF" + struct.pack("<IQQ", 3, len(tensors), len(values)), 0
    header += b"".join(_text(key) + value for key, value in values.items())
    for name, shape in tensors.items():
        kind = Q8_0 if len(shape) == 2 else F32
        header += _text(f"{name}.weight") + struct.pack(
            f"<I{len(shape)}QIQ", len(shape), *shape, kind, offset
        )
        offset += _size(shape)
    with path.open("wb") as file:
        file.write(header)
        file.truncate(-(-len(header) // 32) * 32 + offset)
    return offset


def _size(shape: tuple[int, ...]) -> int:
    # 34 bytes hold 32 weights.
    return shape[0] * shape[1] // 32 * 34 if len(shape) == 2 else shape[0] * 4


def _text(text: str) -> bytes:
    return struct.pack("<Q", len(text)) + text.encode()
