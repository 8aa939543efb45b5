"""What running hosts have stored. Any difference would restart a model at an upgrade."""

import json
import sys
from pathlib import Path

import pytest

from ansible_collections.meshfleet.compute.plugins.module_utils._host import accounts, messages
from ansible_collections.meshfleet.compute.plugins.module_utils._host.host import Host
from ansible_collections.meshfleet.compute.plugins.module_utils._llm import firewall, service
from ansible_collections.meshfleet.compute.plugins.module_utils._llm.node import node_from_stored
from ansible_collections.meshfleet.compute.plugins.module_utils._llm.stored_plan import Shard, StoredPlan
from tests.unit.llm.hosts import three_hosts

STORED = json.loads(Path(__file__).with_name("cases").joinpath("three_hosts.json").read_text())


@pytest.mark.parametrize("name", ["a", "bb"])
def test_a_hosts_node_unit_and_chain(name, monkeypatch):
    monkeypatch.setattr(sys, "executable", "/usr/bin/python3")
    monkeypatch.setattr(accounts, "gpu_groups", lambda _: ["video"])
    desired, stored = messages.loads(messages.dumps(three_hosts().desired[name])), STORED["hosts"][name]
    assert desired.node.as_stored() == stored["node"]
    assert node_from_stored(stored["node"]) == desired.node
    assert service.unit_text(Host(), desired.node) == stored["unit"]
    assert firewall.text(desired) == stored["chain"]


def test_the_leaders_plan():
    planned = three_hosts().stored
    assert planned.as_stored() == STORED["plan"]
    assert StoredPlan.from_stored(STORED["plan"]) == planned


@pytest.mark.parametrize("source", [{"origin": "/o"}, {"url": "http://hub/m", "sha256": None}])
def test_a_shard_has_only_the_keys_of_its_source(source):
    stored = {"path": "/m", "size": 1, **source}
    assert Shard(**stored).as_stored() == stored


def test_a_worker_of_the_first_release_opens():
    stored = {
        key: value
        for key, value in STORED["hosts"]["bb"]["node"].items()
        if key not in ("protocol", "leader")
    }
    node = node_from_stored(stored)
    assert (node.protocol, node.leader, node.leader_address) == (1, None, "100.64.0.1")
