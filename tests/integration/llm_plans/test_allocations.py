"""Plans against what the real llama.cpp allocates: never under, and at most a tenth over."""

import random
import re
from dataclasses import replace

import gguf
import pytest

from ansible_collections.meshfleet.compute.plugins.plugin_utils._llm import allocations, llama_options
from tests.lab import embedding, llama, llama_server
from tests.lab import made_up_models as made_up
from tests.lab.llama_server import LEADER, plan, wanted
from tests.lab.made_up_models import Sizes

MIB = 2**20
# The log rounds each buffer to a hundredth.
ROUNDING = 0.03 * MIB
DENSE = Sizes(layers=24, width=768, hidden=2560, heads=12, kv_heads=4, vocabulary=4096)
SPARSE = replace(DENSE, layers=12, hidden=256, experts=32, active=4)
NARROW = Sizes(layers=48, width=64, hidden=64, heads=8, kv_heads=8, head=256, tied=True)
MODELS = {
    "plain": lambda path: made_up.plain(path, DENSE),
    "tied": lambda path: made_up.qwen3(path, replace(DENSE, tied=True)),
    "experts": lambda path: made_up.qwen3(path, SPARSE),
    "window": lambda path: made_up.gemma3(path, DENSE),
    "window and experts": lambda path: made_up.gpt_oss(path, SPARSE),
    "window with wide heads": lambda path: made_up.gemma4(path, replace(NARROW, layers=18)),
    "shared caches": lambda path: made_up.gemma4(path, replace(DENSE, tied=True), shared=6, per_layer=64),
    "hybrid with nextn": lambda path: made_up.qwen35(path, replace(DENSE, nextn=1)),
    "hybrid with mamba": lambda path: made_up.granite_hybrid(path, DENSE),
    "latent with nextn": lambda path: made_up.deepseek(path, replace(SPARSE, nextn=1)),
    "encoder": lambda path: made_up.bert(path, DENSE),
    "decoder for embeddings": lambda path: made_up.qwen3(path, DENSE, {"pooling_type": 3}),
}
# Each host's share of the layers, and llm_parallel.
SPLITS = {
    "whole": ({LEADER: 1}, None),
    "leader and worker": ({LEADER: 1 / 2, "one": 1 / 2}, 2),
    "two workers": ({"one": 1 / 2, "other": 1 / 2}, None),
}


def compare(model, asked, workers):
    """By host, the bytes planned and the bytes allocated. Weights and caches must be exact."""
    stages = plan(model, asked)
    with llama_server.server(model, asked, stages, workers) as server:
        real = server.allocated()
    weights = llama_options.planned_weights(model, stages, leader=LEADER)
    assert weights == pytest.approx({host: sizes["model"] for host, sizes in real.items()}, abs=ROUNDING)
    if model.shape.is_known:
        caches = {host: sum(one.cache_bytes for one in stages if one.host == host) for host in real}
        assert caches == pytest.approx(
            {host: real[host]["KV"] + real[host]["RS"] for host in real}, abs=ROUNDING
        )
    if asked.is_embedding:
        # The log has the buffer for one token of each request. It grows to one for each token of a batch.
        batch = min(512, model.trained_context)
        real[LEADER]["output"] = (
            batch * 4 * (model.shape.width + model.shape.vocabulary * model.shape.is_causal)
        )
    planned = {host: sum(llama_options.held(model, stages, host, leader=LEADER).values()) for host in real}
    # These come with use, and have a test of their own.
    planned[LEADER] -= checkpoint_bytes(stages)
    return {host: (planned[host], sizes.total()) for host, sizes in real.items()}


def checkpoint_bytes(stages):
    return sum(extra.size for extra in stages[-1].extras if extra.what == allocations.CHECKPOINTS)


def assert_true(found):
    for host, (planned, allocated) in found.items():
        assert allocated - ROUNDING <= planned <= 1.1 * allocated, f"{host}: {planned / allocated:.3f}"


def shares(model, split):
    return {host: round(share * len(model.layer_bytes)) for host, share in split.items()}


@pytest.mark.parametrize("split", SPLITS)
@pytest.mark.parametrize("name", MODELS)
def test_a_plan_is_true(tmp_path, workers, name, split):
    model, (hosts, parallel) = llama_server.read(MODELS[name](tmp_path / "m.gguf")), SPLITS[split]
    assert_true(compare(model, wanted(model, 8192, parallel, shares(model, hosts)), workers))


@pytest.mark.parametrize("path", [llama.MODEL, embedding.MODEL], ids=["SmolLM2", "MiniLM"])
def test_a_real_models_plan_is_true(workers, path):
    model = llama_server.read(path)
    assert_true(compare(model, wanted(model, 4096), workers))


def test_windows_and_states_at_a_long_context(tmp_path, workers):
    hybrid = Sizes(layers=40, width=128, hidden=256, heads=2, kv_heads=2, head=256)
    paths = {
        1.47: made_up.gemma4(tmp_path / "window.gguf", NARROW),
        1.25: made_up.qwen35(tmp_path / "hybrid.gguf", hybrid, state=32, state_heads=4, groups=2),
    }
    for gibibytes, path in paths.items():
        model = llama_server.read(path)
        asked = wanted(model, 65536, parallel=1)
        assert round(plan(model, asked)[0].cache_bytes / 2**30, 2) == gibibytes
        assert_true(compare(model, asked, workers))


def test_a_tied_head_that_is_repacked_is_there_twice(tmp_path, workers):
    sizes = replace(DENSE, vocabulary=32768, tied=True)
    model = llama_server.read(made_up.plain(tmp_path / "m.gguf", sizes, kind=gguf.GGMLQuantizationType.Q4_0))
    assert_true(compare(model, wanted(model, 4096), workers))


@pytest.mark.parametrize("kind", ["gemma3", "qwen3vl_merger"])
def test_a_projector_is_loaded_on_the_leader_and_counted(tmp_path, workers, kind):
    made_up.gemma3(tmp_path / "m.gguf", replace(DENSE, layers=12))
    # The size of the image that llama.cpp starts with, so that its log has the largest buffer.
    largest = {"vision.image_max_pixels": (46 * 32) ** 2} if kind != "gemma3" else {}
    made_up.projector(tmp_path / "mmproj-F16.gguf", Sizes(hidden=2048), DENSE.width, kind, 896, largest)
    model = llama_server.read(tmp_path / "m.gguf")
    assert_true(compare(model, wanted(model, 4096, split={"one": 12}), workers))


@pytest.mark.parametrize("name", ["hybrid with mamba", "shared caches", "window and experts"])
def test_no_boundary_between_hosts_is_planned_under(tmp_path, workers, name):
    """At some, a cache or a part of the work crosses to the next host."""
    sizes = Sizes(layers=8, width=256, hidden=256, kv_heads=8, tied=name == "shared caches")
    make = {
        "hybrid with mamba": lambda path: made_up.granite_hybrid(path, sizes),
        "shared caches": lambda path: made_up.gemma4(path, sizes, shared=2),
        "window and experts": lambda path: made_up.gpt_oss(path, replace(sizes, experts=16, active=8)),
    }
    model = llama_server.read(make[name](tmp_path / "m.gguf"))
    for count in range(3, 8):
        for first in (LEADER, "one"):
            found = compare(model, wanted(model, 8192, split={first: count, "other": 8 - count}), workers)
            assert all(planned >= allocated - ROUNDING for planned, allocated in found.values()), (
                first,
                count,
            )


@pytest.mark.parametrize("seed", range(24))
def test_no_odd_shape_is_planned_under(tmp_path, workers, seed):
    """Such small models are mostly buffer, so they may be more than a tenth over."""
    pick = random.Random(seed).choice
    width, head = pick([256, 512]), pick([64, 128])
    heads = width * pick([1, 2, 4]) // head
    sizes = Sizes(8, width, width * pick([1, 3, 4, 6]), heads, pick([heads, heads // 2, 1]), head)
    sparse = replace(sizes, hidden=width // pick([1, 2, 4]), experts=10, active=pick([2, 4, 8]))
    families = [made_up.plain, made_up.gemma3, made_up.qwen35, made_up.granite_hybrid, made_up.bert]
    makers = [(make, sizes) for make in families]
    makers += [(make, sparse) for make in (made_up.qwen3, made_up.gpt_oss, made_up.deepseek)]
    make, own = makers[seed % len(makers)]
    model, count = llama_server.read(make(tmp_path / "m.gguf", own)), pick(range(1, 8))
    split = {pick([LEADER, "one"]): count, "other": 8 - count}
    found = compare(model, wanted(model, pick([300, 4096, 16384]), pick([None, 1, 3]), split), workers)
    assert all(planned >= allocated - ROUNDING for planned, allocated in found.values())


@pytest.mark.parametrize(
    "make",
    [
        lambda path: made_up.plain(path, Sizes(kv_heads=8), architecture="xverse"),
        lambda path: made_up.plain(path, Sizes(), {"num_loops": 3}, architecture="nanbeige"),
        lambda path: made_up.deepseek(path, Sizes(hidden=256, experts=8, active=2), indexer_heads=64),
    ],
    ids=["plain", "looped", "sparse attention"],
)
def test_an_unknown_architecture_is_planned_high(tmp_path, workers, make):
    model = llama_server.read(make(tmp_path / "m.gguf"))
    assert not model.shape.is_known
    planned, allocated = compare(model, wanted(model, 16384), workers)[LEADER]
    assert planned > allocated


@pytest.mark.parametrize("make", [lambda *given: made_up.gemma3(*given, window=128), made_up.qwen35])
def test_checkpoints_stay_within_the_plan(tmp_path, make):
    model = llama_server.read(make(tmp_path / "m.gguf", Sizes(layers=8, width=64, hidden=64, heads=2)))
    asked, chat = wanted(model, 2048, parallel=1), [5] * 200
    stages = plan(model, asked)
    with llama_server.server(model, asked, stages, {}) as server:
        for turn in range(4):
            chat += [6 + turn] * 200
            answer = server.ask("/completion", prompt=chat, n_predict=1)
        made = re.findall(r"created context checkpoint (\d+) of \d+ .* size = ([\d.]+) MiB", server.log())
    assert answer["timings"]["prompt_n"] < 300
    most = max(int(number) * float(size) * MIB for number, size in made)
    assert most <= checkpoint_bytes(stages) <= 1.1 * most
