"""From surveys of bare, half-done or recabled hosts to a plan."""

import ipaddress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ansible_collections.meshfleet.compute.plugins.plugin_utils._fleet.variables import Variables
from ansible_collections.meshfleet.compute.plugins.plugin_utils._problems import Refusal
from ansible_collections.meshfleet.compute.plugins.plugin_utils._roce import settings
from tests.unit.roce.fabrics import (
    P0,
    P0_SECOND,
    P1,
    RING,
    VARIABLES,
    applied,
    converged,
    cut,
    halves,
    plan_run,
    port_of,
    refusal,
    surveys_for,
    update,
    update_port,
)

SHAPES = [
    RING,
    ["a0-c0", "c1-d1", "d0-b1", "b0-a1"],
    ["a1-b0", "b1-c1", "c0-d0", "d1-a0"],
]
SMALLER = [
    ["a0-b1"],
    ["a0-b0", "a1-b1"],
    ["a0-b1", "b0-c0", "c1-a1"],
    ["a0-b1-c0-d0-e1"],
    ["a0-a1-b0-b1-c0-c1"],
]


def addresses(planned):
    return {
        (host, netdev): ipaddress.ip_interface(port.ipv4)
        for host, wanted in planned.desired.items()
        for netdev, port in wanted.mesh.ports.items()
    }


used_networks = st.lists(
    st.builds(
        lambda third, prefix: ipaddress.ip_network((f"10.222.{third}.0", prefix), strict=False),
        st.integers(0, 20),
        st.integers(21, 32),
    ),
    max_size=6,
)


@given(st.sampled_from(SHAPES + SMALLER), used_networks)
def test_addresses_follow_the_cables_avoid_used_networks_and_stay(cables, used):
    hosts = surveys_for(cables)
    hosts["b"].seen.networks.extend(map(str, used))
    planned = plan_run(hosts)
    found = addresses(planned)
    assert set(found) == {port for cable in cables for function in (0, 1) for port in halves(cable, function)}
    assert len({address.ip for address in found.values()}) == len(found)
    for subnet in {address.network for address in found.values()}:
        members = {port for port, address in found.items() if address in subnet}
        assert any(members <= set(halves(cable, function)) for cable in cables for function in (0, 1))
        assert not any(map(subnet.overlaps, used))
    assert plan_run(applied(planned, surveys_for(cables))).desired == planned.desired


@given(st.sampled_from(SHAPES), st.sampled_from(SHAPES))
def test_moved_cables_are_addressed_anew(before, after):
    found = addresses(plan_run(applied(plan_run(surveys_for(before)), surveys_for(after))))
    for cable in after:
        for near, far in (halves(cable, 0), halves(cable, 1)):
            assert found[near].network == found[far].network
    assert len({address.network for address in found.values()}) == 8


def test_a_small_network_gets_small_subnets_and_a_used_one_is_refused():
    assert {
        a.network.prefixlen for a in addresses(plan_run(surveys_for(RING, network="10.9.9.0/24"))).values()
    } == {30}
    hosts = surveys_for(RING)
    hosts["c"].seen.networks.append("10.0.0.0/8")
    assert "has no room for 8 subnets beside 10.0.0.0/8" in refusal(hosts)


def test_another_network_moves_our_addresses():
    hosts = applied(plan_run(surveys_for(RING)), surveys_for(RING, network="172.29.0.0/16"))
    assert all(str(address).startswith("172.29.") for address in addresses(plan_run(hosts)).values())


def test_the_users_addresses_are_kept_and_only_unclaimed_ones_go_into_our_file():
    hosts = surveys_for(RING, addressed=True)
    hosts["a"].seen.claims[P0] = ["/etc/netplan/40-cx7.yaml"]
    planned = plan_run(hosts)
    assert all(str(address) == port_of(hosts, *port).ipv4 for port, address in addresses(planned).items())
    ours = planned.desired["a"].addresses
    assert (P0 in ours, ours[P1].adopted) == (False, True)


def test_the_users_addresses_on_other_cables_are_refused():
    hosts, moved = surveys_for(RING, addressed=True), surveys_for(SHAPES[1])
    for name in hosts:
        update(hosts, name, probed=moved[name].seen.probed)
    assert f"a: {P0} shares 10.1.0.0/24 with b {P1}, but its cable leads to c {P0}" in refusal(hosts)


def test_a_port_that_leads_outside_the_group_is_left_alone():
    hosts = surveys_for(["a0-b0"])
    update_port(hosts, "a", P1, state="up", ipv4="192.168.50.2/24")
    wanted = plan_run(hosts).desired["a"]
    assert set(wanted.addresses) == set(wanted.mesh.ports) == {P0, P0_SECOND}
    assert P1 not in wanted.mesh.spare


def test_a_cut_ring_is_refused_by_both_ends():
    assert f"b: {P0} (port 0) is down: no link on its cable to c {P1}" in refusal(
        cut(converged(RING), "b0-c1")
    )


def test_a_pair_does_without_a_cut_second_cable_and_says_so():
    planned = plan_run(cut(converged(["a0-b0", "a1-b1"]), "a1-b1"))
    assert "had a cable, and the fabric now does without it" in planned.notes[0]
    assert P1 in planned.desired["a"].addresses
    assert planned.desired["a"].mesh.env["NCCL_IB_HCA"] == "rocep1s0f0,roceP2p1s0f0"


def test_a_cable_from_a_host_to_itself():
    assert "reach only each other" in refusal(surveys_for(["a0-a1", "b0-c1", "c0-d1", "d0-b1"]))


def test_the_environment_is_computed_after_tuning():
    hosts, after = surveys_for(RING), converged(RING)
    tuned = {name: host.seen.facts for name, host in after.items()}
    assert plan_run(hosts, tuned=tuned).desired["a"].mesh.env["DSV41_ROCE_GATHER"] == "262144"
    update_port(after, "c", P0, hairpin_queue_size=1024)
    assert plan_run(hosts, tuned=tuned).desired["a"].mesh.env["DSV41_ROCE_GATHER"] == "81920"
    update_port(after, "c", P0, steering_mode="dmfs")
    assert "steering mode dmfs" in refusal(hosts, tuned=tuned)


def test_what_can_be_tuned_is_no_refusal_and_what_cannot_is():
    hosts = surveys_for(RING)
    update_port(hosts, "a", P0, tc_offload=False, steering_mode="dmfs", trust="dscp")
    assert plan_run(hosts).desired["a"].mesh.markers
    update_port(hosts, "a", P0, tc_offload_fixed=True)
    assert f"a: {P0} has hw-tc-offload off" in refusal(hosts)


def test_a_hand_installed_mesh_is_refused():
    hosts = surveys_for(RING)
    update(hosts, "a", hand_installed=True)
    assert "sudo systemctl disable --now dsv41-mesh.service" in refusal(hosts)


def test_without_all_hosts_the_fabric_is_neither_replanned_nor_removed():
    def three(hosts):
        return {name: hosts[name] for name in "abc"}

    planned = plan_run(three(converged(RING)), missing=["d"])
    assert (planned.desired, "d did not take part" in planned.notes[0]) == ({}, True)
    assert "a: Its cables cannot be found without d" in refusal(three(surveys_for(RING)), missing=["d"])
    leaving = applied(plan_run(surveys_for(RING)), surveys_for(RING, state="absent"))
    assert "It may be relaying the work of d" in refusal(three(leaving), missing=["d"])


def test_check_mode_says_that_it_cannot_see_the_cables_of_ports_that_are_off():
    hosts = cut(surveys_for(RING), "a0-b1")
    update_port(hosts, "a", P0, enabled=False)
    planned = plan_run(hosts, check_mode=True)
    assert planned.is_incomplete
    assert "Ports of a are off" in planned.notes[0]
    update(hosts, "c", hand_installed=True)
    assert "dsv41-mesh" in refusal(hosts, check_mode=True)


def test_hosts_must_agree_on_the_mode():
    by_host = {name: surveys_for(RING, offload=name != "c")[name].settings for name in "abcd"}
    with pytest.raises(Refusal, match="c: Its roce_mesh_offload is False, and a's is True"):
        settings.check_agreement(by_host)


@pytest.mark.parametrize(
    "wrong",
    [
        *(
            {"network": text}
            for text in ("10.222.0.1/16", "8.8.0.0/16", "fd00::/64", "169.254.0.0/16", "10", "")
        ),
        *({"marker": text} for text in ("marker", '/opt/a"b', "/opt/a\nExecStartPre=/bin/x")),
        {"undo_timeout": 0},
        {"mtu": 100},
        {"verify_python": "venv/bin/python"},
        {"management_netdev": "eth0\nX=1"},
    ],
)
def test_bad_variables(wrong):
    good, bad = Variables("roce_mesh", VARIABLES), Variables("roce_mesh", VARIABLES | wrong)
    settings.read(good)
    settings.read(bad)
    assert good.problems == []
    assert [problem.cause.partition(" is ")[0] for problem in bad.problems] == [
        f"roce_mesh_{next(iter(wrong))}"
    ]
