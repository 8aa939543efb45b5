import re
from dataclasses import replace

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from ansible_collections.meshfleet.compute.plugins.module_utils._host.problem import Problem
from ansible_collections.meshfleet.compute.plugins.plugin_utils._llm import ranks
from ansible_collections.meshfleet.compute.plugins.plugin_utils._llm.rank_layout import (
    Device,
    Network,
    Wanted,
)
from tests.unit.llm.hf_models import GIB, MODELS, cards, cpu, fabric, spark


def plan(name, hosts, least=False, **wanted):
    return ranks.plan(*MODELS[name], hosts, Wanted(**wanted), least=least)


def shape(layout):
    return layout.tensor_parallel, layout.pipeline_parallel, " ".join(rank.host for rank in layout.ranks)


def refusal(*arguments, **wanted):
    with pytest.raises(Problem) as caught:
        plan(*arguments, **wanted)
    return caught.value


@pytest.mark.parametrize(
    ("name", "hosts", "wanted", "expected"),
    [
        ("qwen3-32b", fabric(2), {}, (2, 1, "s0 s1")),
        ("qwen3-32b", fabric(3), {}, (1, 3, "s0 s1 s2")),
        ("qwen3-32b", [fabric(4)[n] for n in (2, 0, 3, 1)], {}, (4, 1, "s0 s1 s2 s3")),
        ("qwen3-32b", [fabric(4)[n] for n in (3, 0)], {}, (2, 1, "s0 s3")),
        ("qwen3-32b", fabric(6, "switch"), {}, (2, 3, "s0 s1 s2 s3 s4 s5")),
        ("qwen3-32b", fabric(4, "switch"), {"tensor_parallel": 2}, (2, 2, "s0 s1 s2 s3")),
        # Two stages of two would join opposite hosts.
        ("qwen3-32b", fabric(4), {"tensor_parallel": 2}, (2, 1, "s0 s1")),
        ("qwen3-32b", fabric(2), {"tensor_parallel": 1, "pipeline_parallel": 1}, (1, 1, "s0")),
        ("qwen3-32b", fabric(2), {"most_hosts": 1}, (1, 1, "s0")),
        ("qwen3-32b", [spark("b"), spark("a")], {}, (1, 2, "b a")),
        ("qwen3-32b", [cards("a", 24, 24), cards("b", 24, 24)], {}, (2, 2, "a b")),
        ("smollm2", [cards("a", 24, 24)], {}, (1, 1, "a")),
        ("smollm2", [cpu("a"), cpu("b")], {}, (1, 2, "a b")),
        ("gpt2", [cpu("a"), cpu("b")], {}, (1, 2, "a b")),
        ("gpt2", [cpu("a"), cpu("b")], {"tensor_parallel": 2}, (2, 1, "a b")),
        ("minilm", [cpu("a"), cpu("b")], {"task": "embedding"}, (1, 1, "a")),
    ],
)
def test_the_sizes_and_the_order_of_ranks(name, hosts, wanted, expected):
    assert shape(plan(name, hosts, **wanted)) == expected


def test_the_network_that_joins_the_ranks():
    choices = [fabric(4), fabric(4)[:2], fabric(4)[:1], [fabric(4)[0], cards("desktop", 24)]]
    found = [plan("qwen3-32b", hosts).network for hosts in choices]
    assert found == [Network.FABRIC, Network.PART_OF_FABRIC, Network.NONE, Network.SOCKETS]


def test_unlike_hosts_get_unequal_layers():
    big, small = fabric(2)
    small = replace(small, devices=(Device("CUDA0", 60 * GIB, 52 * GIB),), ram_bytes=52 * GIB)
    layout = plan("llama-70b", [big, small], context=8192)
    assert shape(layout) == (1, 2, "s0 s1")
    assert layout.layers[0] > 2 * layout.layers[1] - 5
    assert shape(plan("qwen3-32b", [big, small])) == (2, 1, "s0 s1")


def test_another_model_that_leaves_room_changes_nothing():
    assert plan("smollm2", [cpu("a"), cpu("b", free=5)]) == plan("smollm2", [cpu("a"), cpu("b")])


def test_a_model_takes_what_it_needs():
    one_request = 64 * 8 * 256 * 2 * 32768 // 2
    least, usual, many = (
        plan("qwen3-32b", fabric(2), context=32768, **more).ranks[0]
        for more in ({"least": True}, {}, {"parallel": 1000})
    )
    assert one_request <= least.cache_bytes <= 1.1 * one_request
    assert usual.cache_bytes == pytest.approx(4 * least.cache_bytes, rel=0.01)
    assert least.weight_bytes == pytest.approx(MODELS["qwen3-32b"][1] / 2, rel=0.001)
    assert least.memory_fraction < usual.memory_fraction < 0.45
    assert 0.8 < many.memory_fraction <= 0.85


def test_a_cpu_gets_a_cache_in_bytes_and_wide_values_take_twice_the_room():
    (usual,), (wide,) = (plan("smollm2", [cpu("a")], dtype=dtype).ranks for dtype in ("auto", "float32"))
    assert usual.memory_fraction is None
    assert usual.cache_bytes >= 4 * 8192 * 30 * 3 * 128 * 2
    assert (wide.weight_bytes, wide.cache_bytes) == pytest.approx(
        (2 * usual.weight_bytes, 2 * usual.cache_bytes), rel=0.01
    )


def test_what_arguments_save():
    def rank(name, **wanted):
        return plan(name, fabric(4), least=True, context=32768, **wanted).ranks[0]

    usual = rank("qwen3-32b")
    assert rank("qwen3-32b", cache_dtype="fp8").cache_bytes == pytest.approx(usual.cache_bytes / 2, rel=0.01)
    assert 0.5 < rank("qwen3-32b", quantization="fp8").weight_bytes / usual.weight_bytes < 0.55
    assert rank("qwen3-32b", cache_bytes=20 * GIB).cache_bytes == 20 * GIB
    assert rank("gemma3-27b").cache_bytes < 0.7 * rank("gemma3-27b", trims_windows=False).cache_bytes
    # Latent attention has its whole cache on every rank.
    whole = rank("deepseek-v3-awq").cache_bytes
    assert whole >= 61 * 576 * 2 * 32768
    assert rank("deepseek-v3-awq", cache_shards=4).cache_bytes == pytest.approx(whole / 4, rel=0.01)


def test_weights_that_are_offloaded_count_as_ram():
    (rank,) = plan("qwen3-32b", [cards("a", 48, ram=64)], context=4096, offloaded_bytes=30 * GIB).ranks
    assert rank.held["CPU"] > 30 * GIB
    assert rank.weight_bytes == pytest.approx(MODELS["qwen3-32b"][1] - 30 * GIB, rel=0.001)


def test_the_context_is_the_trained_one_or_the_largest_round_one_that_fits():
    assert plan("qwen3-32b", fabric(2)).context == 40960
    assert plan("qwen3-32b", [spark("a", free=72)]).context == 16384
    assert "needs" in refusal("qwen3-32b", [spark("a", free=72)], context=24576).cause
    assert plan("smollm2", [cpu("a")], context=16384, may_exceed_trained=True).context == 16384
    longer = {"max_position_embeddings": 16384}
    assert plan("smollm2", [cpu("a")], config_overrides=longer).context == 16384


def test_a_given_fraction_is_taken_whole():
    (rank,) = plan("qwen3-32b", [spark("a")], least=True, memory_fraction=0.86).ranks
    assert rank.memory_fraction == 0.86
    assert rank.held["CPU"] > 0.86 * 121 * GIB
    (beside,) = plan("qwen3-32b", [spark("a")], memory_fraction=0.8, buffers_in_fraction=False).ranks
    assert beside.held["CPU"] > plan("qwen3-32b", [spark("a")], memory_fraction=0.8).ranks[0].held["CPU"]


@pytest.mark.parametrize(
    ("name", "hosts", "wanted", "cause", "remedy"),
    [
        ("qwen3-32b", fabric(3), {"tensor_parallel": 3}, "64 attention heads", "pipeline_parallel: 3"),
        ("qwen3-32b", fabric(2), {"tensor_parallel": 4}, "have 2 devices", "tensor_parallel: 2"),
        ("qwen3-32b", fabric(4)[:3], {}, "s2 has no cable to s0", "hosts: [s0, s1]"),
        ("qwen3-32b", fabric(4)[::2], {}, "s0 has no cable to s2", "hosts: [s0]"),
        (
            "qwen3-32b",
            fabric(4),
            {"tensor_parallel": 2, "pipeline_parallel": 2},
            "s0 has no cable to s2",
            "tensor_parallel: 4",
        ),
        ("qwen3-32b", [spark("a"), spark("b")], {"tensor_parallel": 2}, "no cable", "pipeline_parallel: 2"),
        ("qwen3-32b", [spark("a"), cards("b", 24, accelerator="rocm")], {}, "b has rocm", "hosts: [a]"),
        ("qwen3-32b", [spark("a")], {"context": 65536}, "trained for 40960", "context: 40960"),
        ("qwen3-32b", [spark("a", free=72)], {"context": 32768}, "on a", "context: 16384"),
        ("qwen3-32b", [spark("a")], {"memory_fraction": 0.95}, "a has room for 0.867", "memory_fraction: 0."),
        ("qwen3-32b", [spark("a")], {"least_hosts": 2}, "needs 2 hosts", "tensor_parallel: 1"),
        ("llama-70b", [spark("a")], {}, "needs 13", "add 1 more like a"),
        ("smollm2", [cpu("a")], {"cache_bytes": 2**25, "context": 8192}, "fix the cache", "context: 1024"),
        ("minilm", [cpu("a")], {}, "encoder", "task: embedding"),
    ],
)
def test_a_refusal_says_what_would_work(name, hosts, wanted, cause, remedy):
    problem = refusal(name, hosts, **wanted)
    assert cause in problem.cause
    assert remedy in problem.remedy


@st.composite
def fleets(draw):
    size, kind = draw(st.sampled_from([(2, "pair"), (3, "ring"), (4, "ring"), (4, "switch")]))
    sparks = []
    for host in fabric(size, kind):
        total, free = draw(st.sampled_from([(121, 108), (121, 108), (121, 40), (60, 52), (121, 1)]))
        sparks.append(spark(host.name, total, free, fabric=host.fabric, neighbours=host.neighbours))
    others = [
        cards("c1", 24, 16),
        cards("c2", 80, 80, 80, 80),
        cards("r", 24, accelerator="rocm"),
        spark("x"),
    ]
    cpus = [cpu("p1"), cpu("p2", 128, 100), cpu("p3", 4, 3)]
    among = draw(st.sampled_from([sparks, sparks, sparks + others, others, cpus, sparks + cpus]))
    return draw(st.permutations(among))[: draw(st.integers(1, 4))]


def maybe(*values):
    return st.sampled_from([None] * len(values) + list(values))


wishes = st.fixed_dictionaries(
    {
        "task": st.just("embedding"),
        "context": maybe(512, 32768, 200000),
        "parallel": maybe(1, 64),
        "tensor_parallel": maybe(1, 2, 3, 4),
        "pipeline_parallel": maybe(1, 2, 3),
        "memory_fraction": maybe(0.3, 0.8, 0.95),
        "cache_bytes": maybe(None, GIB),
        "least_hosts": maybe(None, 2),
        "buffers_in_fraction": st.booleans(),
    }
)


def assert_sound(name, hosts, wanted, layout):
    by_name = {host.name: host for host in hosts}
    used = [by_name[rank.host] for rank in layout.ranks]
    assert len({host.name for host in used}) == len(used)
    assert len({host.accelerator for host in used}) == 1
    assert len({len(rank.devices) for rank in layout.ranks}) == 1
    assert (
        sum(len(rank.devices) for rank in layout.ranks) == layout.tensor_parallel * layout.pipeline_parallel
    )
    assert len(layout.layers) == layout.pipeline_parallel
    assert min(layout.layers) >= 1
    config = MODELS[name][0].get("text_config", MODELS[name][0])
    assert sum(layout.layers) == config.get("num_hidden_layers", 12)
    assert config.get("num_attention_heads", 12) % layout.tensor_parallel == 0
    # Weights of 32 bits are loaded in 16.
    assert sum(rank.weight_bytes for rank in layout.ranks) >= MODELS[name][1] * (
        0.49 if "torch_dtype" not in config else 0.999
    )
    for key in ("context", "tensor_parallel", "pipeline_parallel"):
        assert wanted.get(key) in (None, getattr(layout, key))
    for host, rank in zip(used, layout.ranks):
        limits = {device.name: device.usable_bytes for device in host.devices} | {"CPU": host.ram_bytes}
        assert all(size <= limits[device] for device, size in rank.held.items())
        assert rank.weight_bytes + rank.cache_bytes < sum(rank.held.values())
        if host.unified and not wanted.get("memory_fraction"):
            assert rank.memory_fraction <= 0.85
    spans_hosts = layout.tensor_parallel > len(layout.ranks[0].devices) and layout.accelerator != "cpu"
    if len(used) > 1 and (spans_hosts or all(host.fabric for host in used)):
        assert all(after.name in host.neighbours for host, after in zip(used, used[1:] + used[:1]))
        assert [host.fabric.rank for host in used] == sorted(host.fabric.rank for host in used)


@settings(max_examples=250)
@given(st.sampled_from(sorted(MODELS)), fleets(), wishes)
def test_a_plan_is_sound_and_each_suggestion_of_a_refusal_works(name, hosts, wanted):
    try:
        layout = plan(name, hosts, **wanted)
    except Problem as problem:
        remedy = problem.remedy
    else:
        assert_sound(name, hosts, wanted, layout)
        assert layout == plan(name, hosts, **wanted)
        least = plan(name, hosts, least=True, **wanted)
        assert (shape(least), least.context) == (shape(layout), layout.context)
        return
    if more := re.search(r"add (\d+) more like (\w+)", remedy):
        (like,) = (host for host in hosts if host.name == more[2])
        hosts = [host for host in hosts if host.accelerator == like.accelerator]
        hosts += [replace(like, name=f"new{n}", fabric=None) for n in range(int(more[1]))]
    for keys in map(yaml.safe_load, re.findall(r"`(\{.*?\})`", remedy)):
        listed = keys.pop("hosts", [host.name for host in hosts])
        chosen = [host for name in listed for host in hosts if host.name == name]
        changed = wanted | keys | ({"least_hosts": None} if "tensor_parallel" in keys else {})
        assert_sound(name, chosen, changed, plan(name, chosen, **changed))
