"""What hosts have stored. cases/three_hosts.json has the nodes and the plan of version 1."""

import json
from pathlib import Path

import pytest

from ansible_collections.meshfleet.compute.plugins.module_utils._host import messages, stored
from ansible_collections.meshfleet.compute.plugins.module_utils._host.changes import Changes
from ansible_collections.meshfleet.compute.plugins.module_utils._llm import firewall, layout, record
from ansible_collections.meshfleet.compute.plugins.module_utils._llm.node import (
    Contact,
    Peer,
    node_from_stored,
)
from ansible_collections.meshfleet.compute.plugins.module_utils._llm.place import Place
from ansible_collections.meshfleet.compute.plugins.module_utils._llm.stored_plan import Shard
from tests.unit.llm.hosts import card, member, planned

STORED = json.loads(Path(__file__).with_name("cases").joinpath("three_hosts.json").read_text())
MODELS = {
    "gguf": {"model": "30.gguf", "split": {"a": 10, "bb": 20}, "idle_unload": 60},
    "chat": {"model": {"repository": "lab/qwen3-32b"}, "image": "vllm:1", "context": 4096},
}


@pytest.fixture
def changes(tmp_path, monkeypatch):
    monkeypatch.setattr(layout, "STATE", tmp_path)
    monkeypatch.setattr(layout, "SERVED", tmp_path / "served")
    return Changes(check_mode=False, state=tmp_path, owns_state=True)


def test_every_node_and_record_comes_back_as_it_was_planned(changes):
    plan = planned(*(member(name, 128, card(128, unified=True)) for name in ("a", "bb")), models=MODELS)
    for slug, model in plan.models.items():
        for part in messages.loads(messages.dumps(model.parts)).values():
            assert node_from_stored(json.loads(stored.dump(part.node.as_stored(), version=2))) == part.node
            record.store(changes, Place(slug), part.record)
            assert record.load(Place(slug)) == part.record
        assert len(model.parts) == 2


def test_the_head_of_version_1_opens_and_stays_the_endpoint():
    was = STORED["hosts"]["a"]["node"]
    head = node_from_stored(was)
    assert (head.argv, head.files, head.url, head.name, head.front) == (
        was["argv"],
        was["shards"],
        was["url"],
        "m",
        None,
    )
    assert head.workers["ccc"] == Contact("100.64.0.3", 20301, 20300)
    chains = firewall.text({"": head}, None, engine_uid=900, gateway_uid=901)
    assert 'iifname "tailscale0" tcp dport { 8080 } accept' in chains
    assert "oif lo tcp dport" not in chains


def test_a_worker_of_version_1_opens():
    was = {
        key: value
        for key, value in STORED["hosts"]["bb"]["node"].items()
        if key not in ("protocol", "leader")
    }
    worker = node_from_stored(was)
    assert (worker.head, worker.peers) == (None, [Peer("100.64.0.1", "tailscale0")])
    assert (worker.argv, worker.rpc.cache) == (was["argv"], was["environment"]["LLAMA_CACHE"])


def test_a_plan_of_version_1_opens(changes):
    Place("").plan.write_text(stored.dump(STORED["plan"], version=1))
    found = record.load(Place(""))
    assert (found.slot, found.layers.model.key) == (0, "k")
    assert [stage.weight_bytes for stage in found.layers.stages] == [
        stage["weight_bytes"] for stage in STORED["plan"]["stages"]
    ]


@pytest.mark.parametrize("source", [{"origin": "/o"}, {"url": "http://hub/m", "sha256": None}])
def test_a_shard_has_only_the_keys_of_its_source(source):
    was = {"path": "/m", "size": 1, **source}
    assert Shard(**was).as_stored() == was
