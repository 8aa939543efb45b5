import re
from dataclasses import asdict, replace
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ansible_collections.meshfleet.compute.plugins.module_utils._host import network
from ansible_collections.meshfleet.compute.plugins.module_utils._host.budget import Claim
from ansible_collections.meshfleet.compute.plugins.module_utils._ray import command, probes
from ansible_collections.meshfleet.compute.plugins.module_utils._ray.layout import Layout
from ansible_collections.meshfleet.compute.plugins.module_utils._ray.node import Node, Roster
from ansible_collections.meshfleet.compute.plugins.module_utils._ray.published import label_for
from ansible_collections.meshfleet.compute.plugins.plugin_utils._problems import Refusal
from tests.unit.ray.fleets import APU, GIB, RTX, SETUP, host, lan, node, planned


def test_the_home_fleet():
    result = planned(head=host(1, 12, 30, [RTX, APU]), laptop=host(2, 16, 14, [APU]), server=host(3, 2, 4))
    nodes = {name: desired.node for name, desired in result.desired.items()}
    offers = {
        name: (
            own.cpus,
            own.gpus.count,
            own.labels["meshfleet/accelerator"],
            round(own.object_store_bytes / GIB, 1),
            network.port_ranges(own.port_numbers),
        )
        for name, own in nodes.items()
    }
    assert offers == {
        "head": (12, 1, "nvidia", 9.0, ["6379", "8265", "20400-20521"]),
        "laptop": (16, 1, "amd", 1.4, ["20400-20534"]),
        "server": (2, 0, "none", 1.2, ["20400-20478"]),
    }
    laptop = command.describe(nodes["laptop"], Layout(None), Path("/venv"))
    assert "--address=100.64.0.1:6379" in laptop["argv"]
    assert laptop["service_environment"]["RAY_memory_usage_threshold"] == "0.99"


machines = st.tuples(
    st.integers(1, 512), st.floats(1, 2048), st.lists(st.sampled_from([RTX, APU]), max_size=8)
)


@given(st.lists(machines, min_size=1, max_size=14))
def test_any_fleet_fits_its_hosts_and_guards_exactly_its_ports(fleet):
    names = ["head", *(f"w{number}" for number in range(1, len(fleet)))]
    hosts = {name: host(number + 1, *machine) for number, (name, machine) in enumerate(zip(names, fleet))}
    result = planned(**hosts)
    assert len(result.roster.members) == len(fleet)
    for name, desired in result.desired.items():
        mine, (*single, first, last) = desired.node, sorted(desired.node.ports.values())
        assert Node.from_stored(asdict(mine)) == mine
        assert mine.memory_bytes + mine.object_store_bytes <= hosts[name].seen.compute.memory_bytes
        assert 75 << 20 <= mine.object_store_bytes <= hosts[name].seen.shm_bytes
        assert len({*single, first, last}) == len(mine.ports)
        assert (first, last) == (mine.ports["first_worker"], mine.ports["last_worker"])
        assert last - first >= mine.cpus + 20
        guarded = network.port_numbers(network.port_ranges(mine.port_numbers))
        assert guarded == {*single, *range(first, last + 1)}
        peers = {probe.name for probe in probes.targets(desired)}
        assert name not in peers
        assert peers == set(names) - {name} if name == "head" or len(fleet) <= 10 else "head" in peers


@given(st.text(min_size=1), st.text(min_size=1))
def test_any_host_name_gives_a_valid_label_of_its_own(one, other):
    assert re.fullmatch(r"[A-Za-z0-9]([-\w.]{0,61}[A-Za-z0-9])?", label_for(one), re.ASCII)
    assert (label_for(one) == label_for(other)) == (one == other)


@given(st.text(min_size=1, max_size=200))
def test_rays_temp_folder_is_short_wherever_the_home_is(home):
    assert len(bytes(Layout(Path("/", home)).temp)) < 44


def test_members_outside_the_run_keep_their_place_until_they_are_absent():
    members = {"head": "100.64.0.1", "asleep": "100.64.0.7", "sold": "100.64.0.8", "old-name": "100.64.0.2"}
    roster = Roster(members, {name: [20400] for name in members})
    result = planned(head=host(1, seen={"roster": roster}), renamed=host(2), absent=["sold"])
    assert result.roster.members == {"head": "100.64.0.1", "asleep": "100.64.0.7", "renamed": "100.64.0.2"}
    assert result.roster.ports.keys() == result.roster.members.keys()
    assert {probe.name for probe in probes.targets(result.desired["head"])} == {"renamed"}


def test_without_the_head_in_the_run_only_known_members_converge():
    first = planned(head=host(1), known=host(2))
    head_seen = host(1, seen={"node": node(first, "head"), "roster": first.roster}).seen
    assert planned(head_seen, known=host(2)).desired["known"] == first.desired["known"]
    with pytest.raises(Refusal, match="without --limit"):
        planned(head_seen, new=host(3))
    with pytest.raises(Refusal, match="head: The head did not answer"):
        planned(None, known=host(2))


def test_a_model_lowers_the_default_memory_for_tasks_and_nothing_else():
    model = {"budget": {"llm": Claim(memory_bytes=3 * GIB - 1, gpus=1, ports=["8080"])}}
    alone, beside = (
        node(planned(head=host(1, 4, 30, [RTX], machine=found)), "head") for found in ({}, model)
    )
    assert beside == replace(alone, memory_bytes=alone.memory_bytes - 3 * GIB)
    assert node(planned(head=host(1, 4, 30, machine=model, memory=20 * GIB)), "head").memory_bytes == 20 * GIB


def test_a_hanging_tool_or_a_new_kernel_does_not_change_a_node():
    before = node(planned(head=host(1, gibibytes=30.1, gpus=[RTX])), "head")
    assert (
        node(planned(head=host(1, gibibytes=30.09, tool="timeout", seen={"node": before})), "head") == before
    )


@pytest.mark.parametrize(
    ("choice", "expected"), [(None, "10.0.0.5"), ("docker0", "172.17.0.1"), ("172.17.0.0/16", "172.17.0.1")]
)
def test_a_lan_address_is_found_or_chosen(choice, expected):
    machine = {"addresses": [lan("172.17.0.1", "docker0", is_default=False), lan("10.0.0.5")]}
    head = node(planned(head=host(1, machine=machine, use_tailnet=False, node_address=choice)), "head")
    assert (head.address, head.dashboard_host) == (expected, "127.0.0.1")


OTHERS_NODE = replace(node(planned(head=host(2)), "head"), head_address="100.64.0.9")


@pytest.mark.parametrize(
    ("worker", "message"),
    [
        (
            host(2, use_tailnet=False, machine={"addresses": [lan("93.184.216.34")]}),
            "no single private address",
        ),
        (host(2, use_tailnet=False), "only one of them is on the tailnet"),
        (host(2, machine={"addresses": [lan("10.0.0.5")]}), "no tailnet address"),
        (host(1), "as head does"),
        (host(2, machine={"foreign_ports": [22, 20450]}), "port 20450"),
        (host(2, machine={"budget": {"llm": Claim(ports=["20450-20451"])}}), "role llm has port 20450-20451"),
        (
            host(2, setup=replace(SETUP, python="/bin/python3"), seen={"python_version": "3.13"}),
            "is Python 3.13",
        ),
        (host(2, memory=9 * GIB), "do not suit a host"),
        (host(2, object_store_memory=8), "is 8 bytes"),
        (host(2, port_base=65500), "run up to"),
        (host(2, seen={"is_serving": True, "node": OTHERS_NODE}), "another cluster"),
    ],
)
def test_a_problem_names_its_host_cause_and_remedy(worker, message):
    with pytest.raises(Refusal, match=f"(?s)^worker: .*{message}.*Remedy: "):
        planned(head=host(1), worker=worker)


def test_one_error_lists_every_hosts_problem():
    with pytest.raises(Refusal) as refusal:
        planned(head=host(1, dashboard_port=6379), worker=host(2, port_base=65500))
    assert [problem.host for problem in refusal.value.problems] == ["head", "worker"]
