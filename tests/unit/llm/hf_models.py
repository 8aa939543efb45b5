"""The shapes of well-known models, with about the size of their weights, and hosts to plan them on."""

from ansible_collections.meshfleet.compute.plugins.plugin_utils._llm.rank_layout import (
    Candidate,
    Device,
    FabricPlace,
)

GIB, GB = 2**30, 10**9


def decoder(layers, hidden, heads, kv_heads, width, vocabulary, context, **more):
    return {
        "num_hidden_layers": layers,
        "hidden_size": hidden,
        "num_attention_heads": heads,
        "num_key_value_heads": kv_heads,
        "intermediate_size": width,
        "vocab_size": vocabulary,
        "max_position_embeddings": context,
        "torch_dtype": "bfloat16",
        "tie_word_embeddings": False,
        **more,
    }


FP8 = {"quantization_config": {"quant_method": "fp8", "weight_block_size": [128, 128]}}
AWQ = {"quantization_config": {"quant_method": "awq", "bits": 4, "group_size": 128}}
# fmt: off
MODELS = {
    "smollm2": (decoder(30, 576, 9, 3, 1536, 49152, 8192, tie_word_embeddings=True), 269_060_552),
    "gpt2": (
        {"model_type": "gpt2", "n_layer": 12, "n_embd": 768, "n_head": 12, "n_positions": 1024,
         "vocab_size": 50257},
        548_105_171,
    ),
    "minilm": (
        {"model_type": "bert", "num_hidden_layers": 6, "hidden_size": 384, "num_attention_heads": 12,
         "intermediate_size": 1536, "hidden_act": "gelu", "max_position_embeddings": 512,
         "vocab_size": 30522},
        90_868_376,
    ),
    "qwen3-32b": (decoder(64, 5120, 64, 8, 25600, 151936, 40960, head_dim=128), 65_500_000_000),
    "llama-70b": (
        decoder(80, 8192, 64, 8, 28672, 128256, 131072, rope_scaling={"rope_type": "llama3", "factor": 8.0}),
        141 * GB,
    ),
    "gpt-oss-120b": (
        decoder(36, 2880, 64, 8, 2880, 201088, 131072, head_dim=64, num_local_experts=128,
                sliding_window=128, layer_types=["sliding_attention", "full_attention"] * 18,
                rope_scaling={"rope_type": "yarn", "factor": 32.0},
                quantization_config={"quant_method": "mxfp4"}),
        65 * GB,
    ),
    "qwen3-235b-awq": (
        decoder(94, 4096, 64, 4, 12288, 151936, 262144, head_dim=128, num_experts=128,
                moe_intermediate_size=1536, **AWQ),
        124 * GB,
    ),
    "minimax-m2": (
        decoder(62, 3072, 48, 8, 1536, 200064, 196608, head_dim=128, num_local_experts=256, **FP8),
        230 * GB,
    ),
    "glm-4.5-air-fp8": (
        decoder(46, 4096, 96, 8, 10944, 151552, 131072, head_dim=128, n_routed_experts=128,
                moe_intermediate_size=1408, n_shared_experts=1, first_k_dense_replace=1,
                quantization_config={"quant_method": "compressed-tensors"}),
        113 * GB,
    ),
    "deepseek-v3-awq": (
        decoder(61, 7168, 128, 128, 18432, 129280, 163840, kv_lora_rank=512, qk_rope_head_dim=64,
                n_routed_experts=256, moe_intermediate_size=2048, n_shared_experts=1,
                first_k_dense_replace=3, **AWQ),
        352 * GB,
    ),
    "qwen3-next-fp8": (
        decoder(48, 2048, 16, 2, 5120, 151936, 262144, head_dim=256, full_attention_interval=4,
                linear_num_key_heads=16, linear_num_value_heads=32, linear_key_head_dim=128,
                linear_value_head_dim=128, num_experts=512, moe_intermediate_size=512,
                shared_expert_intermediate_size=512, **FP8),
        82 * GB,
    ),
    "gemma3-27b": (
        {"model_type": "gemma3", "vision_config": {"num_hidden_layers": 27, "hidden_size": 1152},
         "text_config": decoder(62, 5376, 32, 16, 21504, 262208, 131072, model_type="gemma3_text",
                                head_dim=128, sliding_window=1024, tie_word_embeddings=True,
                                rope_scaling={"rope_type": "linear", "factor": 8.0})},
        55 * GB,
    ),
}
# fmt: on


def spark(name, total=121, free=108, **more):
    device = Device("CUDA0", total * GIB, free * GIB)
    return Candidate(name, "cuda", (device,), free * GIB, unified=True, **more)


def cards(name, *sizes, accelerator="cuda", ram=48):
    prefix = {"cuda": "CUDA", "rocm": "ROCm"}[accelerator]
    devices = [Device(f"{prefix}{n}", size * GIB, (size - 1) * GIB) for n, size in enumerate(sizes)]
    return Candidate(name, accelerator, tuple(devices), ram * GIB)


def cpu(name, total=12, free=8):
    return Candidate(name, "cpu", (Device("CPU", total * GIB, free * GIB),), free * GIB)


def fabric(size, shape=None, **memory):
    """Sparks named s0, s1 and so on by their ranks."""
    shape = shape or ("pair" if size == 2 else "ring")
    steps = range(1, size) if shape == "switch" else (1, -1)
    return [
        spark(
            f"s{rank}",
            fabric=FabricPlace(rank, size, shape),
            neighbours=frozenset(f"s{(rank + step) % size}" for step in steps),
            **memory,
        )
        for rank in range(size)
    ]
