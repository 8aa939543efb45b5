"""Checksums of a model's file and tensors, against what kills, power cuts and bad disks leave."""

import os
import shutil
from dataclasses import replace
from pathlib import Path

import gguf
import numpy as np
import pytest

from ansible_collections.meshfleet.compute.plugins.module_utils._host.changes import Changes
from ansible_collections.meshfleet.compute.plugins.module_utils._host.digests import file_sha256
from ansible_collections.meshfleet.compute.plugins.module_utils._host.problem import Problem
from ansible_collections.meshfleet.compute.plugins.module_utils._llm import (
    checksums,
    layout,
    prove,
    tensor_cache,
)
from ansible_collections.meshfleet.compute.plugins.module_utils._llm.contract import Status, Weights
from ansible_collections.meshfleet.compute.plugins.module_utils._llm.supply import files, stock
from ansible_collections.meshfleet.compute.plugins.module_utils._llm.supply.contract import Recording
from ansible_collections.meshfleet.compute.plugins.module_utils._llm.supply.job import Item
from ansible_collections.meshfleet.compute.plugins.plugin_utils._llm import model_source, proof
from ansible_collections.meshfleet.compute.plugins.plugin_utils._llm.report import Survey
from tests.unit.llm.hosts import found, three_hosts

MIB = 1 << 20
# The second is not a multiple of the file's alignment.
TENSORS = {
    name: np.random.default_rng(size).bytes(size)
    for name, size in {"small": MIB, "odd": 11 * MIB + 2, "round": 11 * MIB, "large": 16 * MIB}.items()
}
DAMAGE = {
    "empty": lambda content: b"",
    "cut": lambda content: content[: 10 * MIB],
    "cut to another tensor's size": lambda content: content[: 11 * MIB],
    "a byte short": lambda content: content[:-1],
    "a hole": lambda content: content[:-4096] + bytes(4096),
}


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    path = tmp_path_factory.mktemp("controller") / "m.gguf"
    writer = gguf.GGUFWriter(path, "llama")
    for name, content in TENSORS.items():
        writer.add_tensor(name, np.frombuffer(content, np.float16))
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return path


@pytest.fixture
def changes(tmp_path, monkeypatch):
    monkeypatch.setattr(layout, "MODELS", tmp_path / "models")
    monkeypatch.setattr(layout, "CHECKSUMS", tmp_path / "checksums")
    return Changes(check_mode=False, state=tmp_path, owns_state=True)


@pytest.fixture
def shard(original, changes):
    """A copy of the controller's file, which has arrived and is recorded."""
    shard = Item(
        "m", str(layout.MODELS / "m.gguf"), original.stat().st_size, str(original), file_sha256(original)
    )
    layout.MODELS.mkdir()
    send(shard, original.read_bytes())
    files.record(changes, Recording(shard, None, model_source.cached_spans(shard, model_source.peek_here)))
    return shard


def send(shard, content):
    (sent := layout.MODELS.with_name("sent")).write_bytes(content)
    files.move_in(sent, shard)


def cache_of(folder, **contents):
    (folder / "rpc").mkdir()
    for name, content in contents.items():
        (folder / "rpc" / name).write_bytes(content)
    return folder


def test_a_worker_keeps_whole_tensors_and_nothing_else(tmp_path, shard):
    whole = {name: TENSORS[name] for name in ("large", "odd", "round")}
    cache = cache_of(tmp_path, **whole, **{name: damage(TENSORS["large"]) for name, damage in DAMAGE.items()})
    removed = tensor_cache.remove_damaged(cache, checksums.tensors([shard.path]))
    assert {file.name for file in removed} == set(DAMAGE)
    assert tensor_cache.size(cache) == sum(map(len, whole.values()))


def test_verify_names_the_worker_with_a_cut_file_but_not_during_a_load(tmp_path, shard):
    cache = cache_of(tmp_path, whole=TENSORS["odd"], cut=TENSORS["large"][: 10 * MIB])
    model = three_hosts().models[""]
    worker = model.parts["bb"].node
    cached = prove.weights(None, None, replace(worker, rpc=replace(worker.rpc, cache=str(cache))))

    def damage(*, is_ready):
        head = found(model.head, model.record, "ready" if is_ready else "loading")
        own = Status(
            {"": head}, None, True, [], weights={"": Weights(tensors=checksums.tensors([shard.path]))}
        )
        statuses = {"a": own, "bb": Status({}, None, False, [], weights={"": cached})}
        problems = proof.report(Survey(statuses, {}, "a", (), {})).problems
        return [(problem.host, problem.cause) for problem in problems if "damaged" in problem.cause]

    assert damage(is_ready=True) == [("bb", "Its cache has damaged weights, in 1 of 2 files.")]
    assert not damage(is_ready=False)


def test_verify_finds_damage_that_leaves_the_size_and_time_of_the_models_file(shard):
    file = Path(shard.path)
    assert not list(stock.file_problems([file]))
    before = file.stat()
    file.write_bytes(DAMAGE["a hole"](file.read_bytes()))
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))
    (problem,) = stock.file_problems([file])
    assert "is damaged" in str(problem)


@pytest.mark.parametrize("damage", ["cut", "a hole"])
def test_a_copy_that_arrives_damaged_never_gets_the_models_name(shard, original, damage):
    Path(shard.path).unlink()
    with pytest.raises(Problem, match="arrived damaged"):
        send(shard, DAMAGE[damage](original.read_bytes()))
    assert not list(layout.MODELS.iterdir())


def test_a_copy_without_checksums_is_kept_if_sound_and_asked_for_again_if_not(changes, shard):
    file = Path(shard.path)
    shutil.rmtree(layout.CHECKSUMS)
    assert "no checksums" in str(*stock.file_problems([file]))
    assert files.gather(changes, [shard], [])["m"].sha256 == shard.sha256
    file.write_bytes(DAMAGE["a hole"](file.read_bytes()))
    assert not files.gather(changes, [shard], [])


def test_the_users_own_file_is_only_read(changes, original):
    own = Item("m", str(original), original.stat().st_size, str(original))
    before = checksums.stamp(original)
    assert files.gather(changes, [own], []) == {"m": checksums.Checksum(file_sha256(original), before)}
    with pytest.raises(Problem, match="has changed since"):
        files.gather(changes, [replace(own, size=1)], [])
    assert checksums.stamp(original) == before
