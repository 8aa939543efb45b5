import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ansible_collections.meshfleet.compute.plugins.module_utils._host.problem import Problem
from ansible_collections.meshfleet.compute.plugins.plugin_utils._llm import hf_config
from ansible_collections.meshfleet.compute.plugins.plugin_utils._llm.rank_layout import Wanted
from ansible_collections.meshfleet.compute.plugins.plugin_utils._llm.ranks import plan
from tests.unit.llm.hf_models import AWQ, GB, MODELS, decoder, fabric


def read(name, **more):
    config, size = MODELS[name]
    return hf_config.read({**config, **more}, size)


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("qwen3-32b", 64 * 8 * 256),
        ("gpt2", 12 * 12 * 128),
        ("gpt-oss-120b", 18 * 8 * 128),
        ("deepseek-v3-awq", 61 * 576),
        ("qwen3-next-fp8", 12 * 2 * 512),
        ("gemma3-27b", 10 * 16 * 256),
        ("minilm", 0),
    ],
)
def test_what_each_further_token_caches(name, values):
    assert sum(layer.kv_heads * layer.context_values for layer in read(name).layers) == values


def test_a_window_that_is_stated_but_not_used_saves_nothing():
    assert all(layer.context_values for layer in read("qwen3-32b", sliding_window=4096).layers)


def test_layers_that_are_either_mixer_or_network():
    config = decoder(4, 1024, 8, 2, 2048, 1000, 4096, hybrid_override_pattern="M*E-", n_routed_experts=64)
    config |= {"mamba_num_heads": 16, "mamba_head_dim": 64, "ssm_state_size": 128}
    model = hf_config.read(config, GB)
    assert [bool(layer.state_bytes) for layer in model.layers] == [True, False, False, False]
    assert [layer.context_values for layer in model.layers] == [0, 256, 0, 0]
    assert model.layer_bytes[2] == pytest.approx(64 * model.layer_bytes[3], rel=0.01)


def test_compressed_attention_keeps_a_share_of_the_tokens():
    config = decoder(3, 4096, 64, 1, 2048, 1000, 4096, head_dim=512, sliding_window=128)
    layers = hf_config.read({**config, "compress_ratios": [0, 4, 128]}, GB).layers
    assert [(one.context_values, one.window_values) for one in layers] == [(0, 512), (128, 512), (4, 512)]


@pytest.mark.parametrize(
    ("name", "sizes"),
    [
        ("smollm2", [1, 3]),
        ("gpt2", [1, 2, 3, 4, 6]),
        ("qwen3-32b", [1, 2, 4, 8]),
        ("qwen3-235b-awq", [1, 2, 4, 8]),
        # Its shared expert is 512 wide, in blocks of 128.
        ("qwen3-next-fp8", [1, 2, 4]),
    ],
)
def test_the_tensor_sizes_that_divide(name, sizes):
    assert [size for size in range(1, 9) if not read(name).indivisible(size)] == sizes


def test_what_does_not_divide_is_named():
    assert read("minimax-m2").indivisible(3) == "8 key-value heads"
    assert read("smollm2", vocab_size=32000).indivisible(3) == "vocabulary of 32000"
    assert read("glm-4.5-air-fp8", **AWQ).indivisible(2) == "feed-forward width of 1408 in blocks of 128"
    for left, divides in (("model.layers.1.mlp.gate", False), ("re:.*shared_experts.*", True)):
        partly = {**AWQ["quantization_config"], "ignore": [left]}
        assert (read("glm-4.5-air-fp8", quantization_config=partly).indivisible(2) is None) == divides
    experts = read("qwen3-235b-awq")
    assert experts.indivisible(32) == "feed-forward width of 1536 in blocks of 32"
    assert experts.indivisible(32, expert_parallel=True) is None


@pytest.mark.parametrize(
    ("name", "more", "context"),
    [
        ("gpt2", {}, 1024),
        ("llama-70b", {}, 131072),
        ("gemma3-27b", {}, 131072),
        ("smollm2", {"rope_scaling": {"type": "linear", "factor": 2}}, 16384),
        ("minilm", {"model_type": "xlm-roberta", "max_position_embeddings": 514}, 512),
    ],
)
def test_the_trained_context(name, more, context):
    assert read(name, **more).trained_context == context


def test_the_stored_type_is_told_from_the_size_where_none_is_stated():
    assert [read(name).stored_value_bytes for name in ("gpt2", "minilm", "smollm2")] == [4, 4, 2]
    assert read("smollm2", torch_dtype="float32").stored_value_bytes == 2


def test_quantisation_that_the_config_does_not_state_is_told_from_the_size():
    config, size = MODELS["llama-70b"]
    assert [hf_config.read(config, one).is_quantized for one in (size, 73 * GB)] == [False, True]


@pytest.mark.parametrize("name", MODELS)
def test_the_parts_add_up_to_the_files(name):
    model = read(name)
    parts = sum(model.layer_bytes) + model.vision_bytes + model.embedding_bytes * (1 + model.has_own_output)
    assert 0 <= parts - MODELS[name][1] <= len(model.layers)


@pytest.mark.parametrize(
    ("config", "cause"),
    [([], "not a JSON object"), ({}, "hidden_size"), (decoder(10**9, 8, 8, 8, 8, 8, 8), "1000000000 layers")],
)
def test_a_config_that_is_no_language_model_is_refused(config, cause):
    with pytest.raises(Problem, match=cause):
        hf_config.read(config, GB)


KEYS = sorted(
    {key for config, _ in MODELS.values() for key in config} | {"compress_ratios", "attn_type_list"}
)
odd = st.sampled_from(
    [None, 0, -1, 1, 3, 0.5, 10**30, float("nan"), "x", "", True, [], [0, None], {}, {"a": 1}]
)


@settings(max_examples=150)
@given(st.sampled_from(sorted(MODELS)), st.dictionaries(st.sampled_from(KEYS), odd, max_size=4))
def test_an_odd_config_is_planned_or_refused(name, damage):
    config, size = MODELS[name]
    try:
        outcome = plan({**config, **damage}, size, fabric(2), Wanted(task="embedding"), least=True).ranks
    except Problem as problem:
        outcome = problem.remedy
    assert outcome
