"""GGUF files with the layouts of real families, which llama.cpp loads. Their zeros take no disk space."""

import math
from dataclasses import dataclass, replace

import gguf
import numpy as np

SPECIAL_WORDS = ["<unk>", "<s>", "</s>", *(f"<0x{n:02X}>" for n in range(256))]


@dataclass(frozen=True)
class Sizes:
    layers: int = 4
    width: int = 512
    hidden: int = 1536
    heads: int = 8
    kv_heads: int = 2
    head: int = 64
    vocabulary: int = 288
    experts: int = 0
    active: int = 0
    # Further layers, for multi-token prediction.
    nextn: int = 0
    tied: bool = False


def write(path, architecture, values, tensors, *, vocabulary=0, kind=gguf.GGMLQuantizationType.F16):
    """Shapes are in llama.cpp's order. Matrices are of that `kind`."""
    writer = gguf.GGUFWriter(path, architecture)
    adders = {bool: "bool", int: "uint32", float: "float32", list: "array", str: "string"}
    for key, value in values.items():
        name = key if key.startswith("general.") else f"{architecture}.{key}"
        getattr(writer, f"add_{adders[type(value)]}")(name, value)
    if vocabulary:
        words = [f"\u2581w{n}" for n in range(vocabulary - len(SPECIAL_WORDS))]
        writer.add_tokenizer_model("llama")
        writer.add_token_list(SPECIAL_WORDS + words)
        writer.add_token_types([2, 3, 3] + [6] * 256 + [1] * len(words))
        writer.add_token_type_count(2)
    total = 0
    for name, shape in tensors.items():
        is_small = len(shape) == 1 or 1 in shape[:1] or any(part in name for part in FULL_PRECISION)
        own = gguf.GGMLQuantizationType.F32 if is_small else kind
        block, block_bytes = gguf.GGML_QUANT_SIZES[own]
        size = math.prod(shape) // block * block_bytes
        writer.add_tensor_info(name, shape[::-1], np.dtype(np.float32), size, raw_dtype=own)
        total += -(-size // 32) * 32
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_ti_data_to_file()
    writer.close()
    with path.open("r+b") as file:
        file.truncate(-(-file.seek(0, 2) // 32) * 32 + total)
    return path


FULL_PRECISION = ("conv", "gate_inp", "bias", "ssm_a", "ssm_norm", "token_types", "position_embd")


def language_model(path, architecture, sizes, layers, values=(), tensors=(), **options):
    own = {
        "block_count": len(layers),
        "context_length": 262144,
        "embedding_length": sizes.width,
        "feed_forward_length": sizes.hidden,
        "attention.head_count": sizes.heads,
        "attention.head_count_kv": sizes.kv_heads,
        "attention.key_length": sizes.head,
        "attention.value_length": sizes.head,
        "attention.layer_norm_rms_epsilon": 1e-6,
    }
    if sizes.experts:
        own |= {"expert_count": sizes.experts, "expert_used_count": sizes.active}
        own["expert_feed_forward_length"] = sizes.hidden
    if sizes.nextn:
        own["nextn_predict_layers"] = sizes.nextn
    shapes = {"token_embd": (sizes.width, sizes.vocabulary), "output_norm": (sizes.width,), **dict(tensors)}
    if not sizes.tied:
        shapes["output"] = shapes["token_embd"]
    shapes |= {f"blk.{n}.{name}": shape for n, layer in enumerate(layers) for name, shape in layer.items()}
    named = {
        name if name.endswith((".bias", "ssm_a", "ssm_d")) else f"{name}.weight": shape
        for name, shape in shapes.items()
        if shape
    }
    return write(path, architecture, own | dict(values), named, vocabulary=sizes.vocabulary, **options)


def norms(size, *names):
    return dict.fromkeys(names, (size,))


def attention(sizes):
    queries, keys = sizes.heads * sizes.head, sizes.kv_heads * sizes.head
    shapes = {"attn_q": (sizes.width, queries), "attn_k": (sizes.width, keys), "attn_v": (sizes.width, keys)}
    return {**shapes, "attn_output": (queries, sizes.width), "attn_norm": (sizes.width,)}


def normed_attention(sizes):
    return attention(sizes) | norms(sizes.head, "attn_q_norm", "attn_k_norm")


def feed_forward(sizes, suffix=""):
    up, each = (sizes.width, sizes.hidden), (sizes.experts,) if suffix == "_exps" else ()
    shapes = {"ffn_gate": up, "ffn_up": up, "ffn_down": up[::-1]}
    return {name + suffix: shape + each for name, shape in shapes.items()}


def experts(sizes):
    return feed_forward(sizes, "_exps") | {"ffn_gate_inp": (sizes.width, sizes.experts)}


def prediction(sizes):
    projection = {"nextn.eh_proj": (2 * sizes.width, sizes.width)}
    return projection | norms(sizes.width, "nextn.enorm", "nextn.hnorm", "nextn.shared_head_norm")


def plain(path, sizes, values=(), architecture="llama", **options):
    layer = attention(sizes) | feed_forward(sizes) | norms(sizes.width, "ffn_norm")
    return language_model(path, architecture, sizes, [layer] * sizes.layers, values, **options)


def qwen3(path, sizes, values=(), **options):
    """With experts if `sizes` has any."""
    mixing = experts(sizes) if sizes.experts else feed_forward(sizes)
    layers = [normed_attention(sizes) | mixing | norms(sizes.width, "ffn_norm")] * sizes.layers
    return language_model(path, "qwen3moe" if sizes.experts else "qwen3", sizes, layers, values, **options)


def _gemma_layer(sizes):
    own = norms(sizes.width, "post_attention_norm", "ffn_norm", "post_ffw_norm")
    return normed_attention(sizes) | feed_forward(sizes) | own


def gemma3(path, sizes, window=1024):
    """Five of six layers see only a window, which the header does not say."""
    values = {"attention.sliding_window": window}
    return language_model(path, "gemma3", sizes, [_gemma_layer(sizes)] * sizes.layers, values)


def gemma4(path, sizes, shared=0, per_layer=0):
    """The layers with a window have heads of another size, and the last `shared` have no cache."""
    whole, is_local = (
        replace(sizes, head=2 * sizes.head, kv_heads=1),
        [n % 6 < 5 for n in range(sizes.layers)],
    )
    values = {
        "attention.head_count_kv": [sizes.kv_heads if local else 1 for local in is_local],
        "attention.sliding_window": 1024,
        "attention.sliding_window_pattern": is_local,
        "attention.shared_kv_layers": shared,
        "embedding_length_per_layer_input": per_layer,
    }
    for key in ("attention.key_length", "attention.value_length", "rope.dimension_count"):
        values |= {key: whole.head, f"{key}_swa": sizes.head}
    tensors, each = {"rope_freqs": (sizes.head,)}, {}
    if per_layer:
        tensors["per_layer_token_embd"] = (per_layer * sizes.layers, sizes.vocabulary)
        tensors["per_layer_model_proj"] = (sizes.width, per_layer * sizes.layers)
        tensors["per_layer_proj_norm"] = (per_layer,)
        each = {"inp_gate": (sizes.width, per_layer), "proj": (per_layer, sizes.width)}
        each["post_norm"] = (sizes.width,)
    layers = [_gemma_layer(sizes if local else whole) | each for local in is_local]
    return language_model(path, "gemma4", sizes, layers, values, tensors)


def gpt_oss(path, sizes):
    layer = attention(sizes) | experts(sizes) | {"post_attention_norm": (sizes.width,)}
    biases = {f"{name}.bias": shape[1:] for name, shape in layer.items() if len(shape) > 1}
    layers = [layer | biases | {"attn_sinks": (sizes.heads,)}] * sizes.layers
    return language_model(path, "gpt-oss", sizes, layers, {"attention.sliding_window": 128})


def qwen35(path, sizes, state=128, state_heads=8, groups=4):
    """Three of four layers keep a state in place of a cache."""
    width, inner = sizes.width, state * state_heads
    channels = inner + 2 * groups * state
    both = feed_forward(sizes) | norms(width, "attn_norm", "post_attention_norm")
    full = both | normed_attention(sizes) | {"attn_q": (width, 2 * sizes.heads * sizes.head)}
    linear = both | {"attn_qkv": (width, channels), "attn_gate": (width, inner), "ssm_conv1d": (4, channels)}
    linear |= {"ssm_beta": (width, state_heads), "ssm_alpha": (width, state_heads), "ssm_out": (inner, width)}
    linear |= norms(state_heads, "ssm_dt.bias", "ssm_a") | norms(state, "ssm_norm")
    layers = [linear if (n + 1) % 4 else full for n in range(sizes.layers)]
    values = {"rope.dimension_count": 16, "rope.dimension_sections": [3, 3, 2, 0]}
    values |= _state_values(state, state_heads, groups, inner)
    return language_model(path, "qwen35", sizes, layers + [full | prediction(sizes)] * sizes.nextn, values)


def granite_hybrid(path, sizes, state=128):
    """Mamba 2, with attention in every fourth layer."""
    width, inner = sizes.width, 2 * sizes.width
    heads, channels = inner // 64, inner + 2 * state
    mamba = {"ssm_in": (width, inner + channels + heads), "ssm_conv1d": (4, channels), "attn_norm": (width,)}
    mamba |= {"ssm_conv1d.bias": (channels,), "ssm_dt.bias": (heads,), "ssm_a": (1, heads)}
    mamba |= {"ssm_d": (1, heads), "ssm_norm": (inner, 1), "ssm_out": (inner, width)}
    kv_heads = [0 if (n + 1) % 4 else sizes.kv_heads for n in range(sizes.layers)]
    mixing = feed_forward(sizes) | norms(width, "ffn_norm")
    layers = [(attention(sizes) if count else mamba) | mixing for count in kv_heads]
    values = {"attention.head_count_kv": kv_heads, **_state_values(state, heads, 1, inner)}
    return language_model(path, "granitehybrid", sizes, layers, values)


def _state_values(state, heads, groups, inner):
    names = ("conv_kernel", "state_size", "time_step_rank", "group_count", "inner_size")
    return {f"ssm.{name}": value for name, value in zip(names, (4, state, heads, groups, inner), strict=True)}


def deepseek(path, sizes, rank=512, rope=64, indexer_heads=0):
    """Latent attention, a dense first layer, and then experts beside a shared one. 3.2 has an indexer."""
    width, heads, head = sizes.width, sizes.heads, sizes.head
    latent = {"attn_q_a": (width, rank), "attn_q_b": (rank, heads * (head + rope))}
    latent |= {"attn_kv_a_mqa": (width, rank + rope), "attn_output": (heads * head, width)}
    latent |= {"attn_k_b": (head, rank, heads), "attn_v_b": (rank, head, heads)}
    latent |= norms(rank, "attn_q_a_norm", "attn_kv_a_norm") | norms(width, "attn_norm", "ffn_norm")
    if indexer_heads:
        latent |= norms(128, "indexer.k_norm", "indexer.k_norm.bias") | {"indexer.attn_k": (width, 128)}
        latent |= {"indexer.proj": (width, indexer_heads), "indexer.attn_q_b": (rank, 128 * indexer_heads)}
    sparse = latent | experts(sizes) | feed_forward(sizes, "_shexp")
    layers = [latent | feed_forward(sizes), *[sparse] * (sizes.layers - 1)]
    lengths = {"key_length": rank + rope, "value_length": rank, "key_length_mla": head + rope}
    lengths |= {"value_length_mla": head, "q_lora_rank": rank, "kv_lora_rank": rank, "head_count_kv": 1}
    values = {f"attention.{key}": value for key, value in lengths.items()}
    values |= {"leading_dense_block_count": 1, "expert_shared_count": 1, "rope.dimension_count": rope}
    if indexer_heads:
        indexer = {"head_count": indexer_heads, "key_length": 128, "top_k": 2048}
        values |= {f"attention.indexer.{key}": value for key, value in indexer.items()}
        values |= {"expert_gating_func": 2, "attention.layer_norm_epsilon": 1e-6}
    return language_model(
        path,
        "deepseek32" if indexer_heads else "deepseek2",
        sizes,
        layers + [sparse | prediction(sizes)] * sizes.nextn,
        values,
    )


def bert(path, sizes, trained=512):
    """An encoder, which has no cache and no head."""
    sizes = replace(sizes, kv_heads=sizes.heads, head=sizes.width // sizes.heads, tied=True)
    layer = attention(sizes) | feed_forward(sizes) | {"attn_norm": None, "ffn_gate": None}
    for name in ("attn_output_norm", "layer_output_norm"):
        layer |= norms(sizes.width, name, f"{name}.bias")
    tensors = {"token_types": (sizes.width, 2), "position_embd": (sizes.width, trained), "output_norm": None}
    tensors |= norms(sizes.width, "token_embd_norm", "token_embd_norm.bias")
    values = {"context_length": trained, "pooling_type": 1}
    values |= {"attention.causal": False, "attention.layer_norm_epsilon": 1e-6}
    return language_model(path, "bert", sizes, [layer] * sizes.layers, values, tensors)


def projector(path, sizes, text_width, kind="gemma3", image=448, values=()):
    """Gemma 3's takes images of one size, and Qwen3-VL's (`qwen3vl_merger`) of any."""
    width, patch = sizes.width, 14 if kind == "gemma3" else 16
    matrices = {
        "attn_out": (width, width),
        "ffn_up": (width, sizes.hidden),
        "ffn_down": (sizes.hidden, width),
    }
    tensors = {"v.patch_embd.weight": (patch, patch, 3, width), "v.patch_embd.bias": (width,)}
    tensors["v.position_embd.weight"] = (width, (image // patch) ** 2)
    if kind == "gemma3":
        matrices |= {f"attn_{name}": (width, width) for name in "qkv"}
        tensors |= {"mm.input_projection.weight": (text_width, width), "mm.soft_emb_norm.weight": (width,)}
    else:
        matrices["attn_qkv"] = (width, 3 * width)
        tensors["v.patch_embd.weight.1"] = tensors["v.patch_embd.weight"]
        tensors |= {"mm.0.weight": (4 * width, 4 * width), "mm.0.bias": (4 * width,)}
        tensors |= {"mm.2.weight": (4 * width, text_width), "mm.2.bias": (text_width,)}
    for n in range(sizes.layers):
        for name, shape in (matrices | norms(width, "ln1", "ln2")).items():
            tensors |= {f"v.blk.{n}.{name}.weight": shape, f"v.blk.{n}.{name}.bias": shape[-1:]}
    vision = {"embedding_length": width, "feed_forward_length": sizes.hidden, "block_count": sizes.layers}
    vision |= {"projection_dim": text_width, "image_size": image, "patch_size": patch}
    vision |= {"attention.head_count": sizes.heads, "attention.layer_norm_epsilon": 1e-6}
    vision |= {"image_mean": [0.5] * 3, "image_std": [0.5] * 3}
    own = {"projector_type": kind, "has_vision_encoder": True, "use_gelu": True}
    own |= {f"vision.{key}": value for key, value in vision.items()}
    return write(path, "clip", own | dict(values), tensors)
