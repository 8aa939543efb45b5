"""How a host's memory is offered, and what a plan puts in it."""

from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from ansible_collections.meshfleet.compute.plugins.module_utils._compute.contract import Accelerator
from ansible_collections.meshfleet.compute.plugins.module_utils._host.problem import Problem
from ansible_collections.meshfleet.compute.plugins.module_utils._llm.stored_plan import (
    Device,
    Measurement,
    Projector,
    Shard,
)
from ansible_collections.meshfleet.compute.plugins.plugin_utils._llm import devices, llama_options, split
from ansible_collections.meshfleet.compute.plugins.plugin_utils._llm.devices import Usable
from ansible_collections.meshfleet.compute.plugins.plugin_utils._llm.placement import layer_plan
from ansible_collections.meshfleet.compute.plugins.plugin_utils._llm.wanted import Wanted
from tests.lab import made_up_models as made_up
from tests.lab.llama_server import read
from tests.lab.made_up_models import Sizes
from tests.unit.llm.hosts import GIB, card, member

MIB = 2**20
LARGE = Sizes(layers=32, width=4096, hidden=14336, heads=32, kv_heads=8, head=128)
SPARSE = Sizes(layers=48, width=2048, hidden=768, heads=32, kv_heads=4, head=128, experts=128, active=8)
WANTED = Wanted(4096, None, "generate", "latency", {})


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    """Each with what the released planner counted for one token of one layer's cache."""
    folder = tmp_path_factory.mktemp("models")
    hybrid = replace(LARGE, heads=16, kv_heads=2, head=256)
    return {
        "plain": (read(made_up.plain(folder / "plain", LARGE)), 4096),
        "window": (read(made_up.gemma3(folder / "window", LARGE)), 4096),
        "experts": (read(made_up.qwen3(folder / "experts", SPARSE)), 2048),
        "hybrid": (read(made_up.qwen35(folder / "hybrid", hybrid, state_heads=32, groups=16)), 2048),
        "latent": (read(made_up.deepseek(folder / "latent", replace(SPARSE, layers=12))), 2176),
    }


def offered(host, measured=None, taken=()):
    found = devices.usable(host, measured or devices.estimate(host), dict(taken))
    return {one.name: one.usable_bytes for one in found if one.takes_layers}


def planned(model, *hosts, wanted=WANTED):
    usable = [one for host in hosts for one in devices.usable(host, devices.estimate(host), {})]
    return split.stages(model, usable, {}, wanted, leader=hosts[0].name)


def test_an_apu_is_offered_what_is_free_and_the_other_ram_holds_layers():
    host = member("apu", 32, Accelerator("amd", "APU", 7168 * MIB, unified=True, dedicated_bytes=512 * MIB))
    found = [Device("ROCm0", "APU", 7168 * MIB, 6500 * MIB), Device("CPU", "RAM", 32 * GIB, 30 * GIB)]
    measured, gpu = Measurement({one.name: one for one in found}), 6500 * MIB - GIB
    assert offered(host, measured) == {"ROCm0": gpu, "CPU": 29 * GIB + 512 * MIB - gpu}
    assert devices.capacity(host, measured) == {"ROCm0": gpu, "CPU": 29 * GIB + 512 * MIB}
    taken = devices.pools(host, {"ROCm0": 2 * GIB, "CPU": GIB})
    assert offered(host, measured, taken) == {"ROCm0": gpu - 2 * GIB, "CPU": 28 * GIB + 512 * MIB - gpu}


def test_a_spark_has_one_pool_whatever_its_gpu_calls_free():
    host = member("spark", 120, card(120, unified=True))
    found = [Device("CUDA0", "GB10", 120 * GIB, 3 * GIB), Device("CPU", "RAM", 120 * GIB, 110 * GIB)]
    measured = Measurement({one.name: one for one in found})
    assert offered(host, measured) == {"CUDA0": 109 * GIB, "CPU": 0}
    assert offered(host, measured, {"CPU": 100 * GIB}) == {"CUDA0": 9 * GIB, "CPU": 0}
    limited = member("spark", 120, card(120, unified=True), settings={"memory": {"CUDA0": 10 * GIB}})
    assert offered(limited, measured) == {"CUDA0": 10 * GIB}


def test_speed_counts_only_the_active_experts(models):
    def hosts_used(model):
        offers = [Usable("near", "CPU", 99 * GIB, 2e11), Usable("far", "CUDA0", 99 * GIB, 1e12)]
        return [stage.host for stage in split.stages(model, offers, {"far": 0.025}, WANTED, leader="near")]

    assert hosts_used(models["experts"][0]) == ["near"]
    # Were all its weights read for each token, the far GPU would be worth the way.
    assert hosts_used(replace(models["experts"][0], shape=None)) == ["far"]


def test_the_filter_takes_active_bytes_and_a_cache_for_each_layer():
    nodes = [
        {"name": "near", "memory_bytes": 210, "bytes_per_second": 10, "hop_seconds": 0},
        {"name": "far", "memory_bytes": 300, "bytes_per_second": 100, "hop_seconds": 5},
    ]

    def used(**more):
        model = {"layer_bytes": [100, 100], "embedding_bytes": 0, "head_bytes": 0, **more}
        return [stage["host"] for stage in layer_plan(model, nodes)["stages"]]

    assert used() == ["far"]
    assert used(active_bytes=[10, 10], cache_bytes_per_layer=[10, 0]) == ["near"]
    assert used(active_bytes=10, cache_bytes_per_layer=[10, 1]) == ["far"]
    with pytest.raises(Exception, match="has 1 sizes, for 2 layers"):
        used(active_bytes=[1])


@settings(max_examples=120, deadline=None, derandomize=True)
@given(
    st.sampled_from(["plain", "window", "experts", "hybrid", "latent"]),
    st.sampled_from([256, 4096, 32768]),
    st.sampled_from([None, 1, 2]),
    st.lists(st.sampled_from(["limited", "free", "card", "spark"]), min_size=1, max_size=3),
)
def test_what_the_released_planner_fitted_exactly_still_fits(models, name, context, parallel, kinds):
    """It gave weights and cache all that was usable, and left the buffers to the headroom."""
    model, per_token = models[name]
    count, hosts = len(model.layer_bytes), []
    for number, kind in enumerate(kinds):
        layers = model.layer_bytes[count * number // len(kinds) : count * (number + 1) // len(kinds)]
        size = sum(layers) + len(layers) * per_token * context * (parallel or 1)
        size += model.head_bytes if number == len(kinds) - 1 else 0
        embedding = 0 if number else model.embedding_bytes
        # llama.cpp puts the leader's GPU last.
        assume(number or len(kinds) == 1 or kind in ("limited", "free"))
        if kind == "card":
            gpu = Accelerator("nvidia", "card", size + GIB, unified=False, dedicated_bytes=size + GIB)
            hosts.append(member("h" * (number + 1), 16, gpu, settings={"memory": {"CPU": embedding}}))
        elif kind == "limited":
            hosts.append(member("h" * (number + 1), 512, settings={"memory": {"CPU": size + embedding}}))
        else:
            gpus = [card(512, unified=True)] if kind == "spark" else []
            free = {"available_bytes": size + embedding + GIB}
            hosts.append(member("h" * (number + 1), 512, *gpus, resources=free))
    stages = planned(model, *hosts, wanted=replace(WANTED, context=context, parallel=parallel))
    for host in hosts:
        held = devices.pools(host, llama_options.held(model, stages, host.name, leader="h"))
        for pool, size in held.items():
            assert size <= devices.estimate(host).devices[pool].free_bytes


def test_buffers_that_the_headroom_cannot_hold_displace_layers_or_context(models):
    model, hosts = models["plain"][0], [member("a", 16, settings={"headroom": 0})]
    with pytest.raises(Problem, match=r"llm_context: (\d+), which fits") as raised:
        planned(model, *hosts, wanted=replace(WANTED, context=200_000))
    context = int(str(raised.value).partition("llm_context: ")[2].split(",")[0])
    stages = planned(model, *hosts, wanted=replace(WANTED, context=context))
    assert 0 <= 16 * GIB - llama_options.held(model, stages, "a", leader="a")["CPU"] < 40 * MIB
    with pytest.raises(Problem):
        planned(model, *hosts, wanted=replace(WANTED, context=context + 256))


def options(model, stages):
    return " ".join(llama_options.server(model, WANTED, stages, leader="a", workers={}, folder=Path()))


def test_checkpoints_are_kept_where_the_leader_has_room(models):
    model = models["window"][0]
    roomy, tight = (planned(model, member("a", ram, card(24))) for ram in (32, 1.1))
    assert "--ctx-checkpoints 2" in options(model, roomy)
    assert not llama_options.warnings(model, WANTED, roomy)
    assert "--ctx-checkpoints 0" in options(model, tight)
    assert "no room for checkpoints" in llama_options.warnings(model, WANTED, tight)[0]


def test_a_projector_gives_way_to_the_model_unless_it_was_named(models):
    found = Projector("key", "/mmproj.gguf", Shard("/mmproj.gguf", GIB), 2 * GIB, is_named=False)
    model = replace(models["plain"][0], projector=found)
    assert "--mmproj-device CUDA0" in options(model, planned(model, member("a", 8, card(24))))
    tight = planned(model, member("a", 15))
    assert "--mmproj" not in options(model, tight)
    assert "no room for /mmproj.gguf" in llama_options.warnings(model, WANTED, tight)[0]
    with pytest.raises(Problem, match="too little"):
        planned(replace(model, projector=replace(found, is_named=True)), member("a", 15))


def test_an_arm_host_holds_a_quantised_tied_head_twice(tmp_path):
    path = made_up.plain(tmp_path / "m", Sizes(tied=True), kind=made_up.gguf.GGMLQuantizationType.Q8_0)
    model = read(path)
    hosts = (member("a", 8, resources={"kind": [machine]}) for machine in ("x86_64", "aarch64"))
    once, twice = (
        llama_options.planned_weights(model, planned(model, one), leader="a")["a"] for one in hosts
    )
    assert twice - once == model.tied_bytes


def test_a_tied_head_in_the_leaders_ram_needs_room_once(tmp_path):
    model = read(made_up.plain(tmp_path / "m", Sizes(vocabulary=8192, tied=True)))
    stages = planned(model, member("a", 8))
    size = llama_options.planned_weights(model, stages, leader="a")["a"] + stages[0].cache_bytes
    assert planned(model, member("a", 8, settings={"memory": {"CPU": size}}))
    with pytest.raises(Problem):
        planned(model, member("a", 8, settings={"memory": {"CPU": size - 1}}))
