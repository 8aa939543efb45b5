"""Ranks and NCCL's settings on rings of any size, however they are plugged in."""

import json
from dataclasses import asdict, replace
from datetime import datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ansible_collections.meshfleet.compute.plugins.module_utils._roce import layout, published
from ansible_collections.meshfleet.compute.plugins.plugin_utils._fleet.variables import Variables
from ansible_collections.meshfleet.compute.plugins.plugin_utils._reports import page
from ansible_collections.meshfleet.compute.plugins.plugin_utils._roce import proof, report
from ansible_collections.meshfleet.compute.plugins.plugin_utils._roce import settings as role_settings
from ansible_collections.meshfleet.compute.plugins.plugin_utils._roce.filters import mesh_plan
from tests.unit.roce.fabrics import (
    P0,
    RING,
    VARIABLES,
    applied,
    causes,
    converged,
    facts_for,
    plan_run,
    refusal,
    ring_of,
    surveys_for,
    update,
    update_port,
    verified,
)

STOCK = {
    "NCCL_ALGO": "Ring",
    "NCCL_IB_MERGE_NICS": "0",
    "NCCL_NET_PLUGIN": "none",
    "NCCL_CROSS_NIC": "1",
    "NCCL_CUMEM_ENABLE": "1",
    "NCCL_IB_SUBNET_AWARE_ROUTING": "1",
    "NCCL_IB_SUBNET_PREFIX_LEN": "24",
    "NCCL_SOCKET_IFNAME": "enP7s7",
    "GLOO_SOCKET_IFNAME": "enP7s7",
}


@st.composite
def rings(draw):
    """Cables, and the hosts in the inventory's order."""
    hosts = "abcdefgh"[: draw(st.integers(3, 8))]
    forward = [draw(st.integers(0, 1)) for _ in hosts]
    cables = ring_of(draw(st.permutations(hosts)), forward)
    return draw(st.permutations(cables)), draw(st.permutations(hosts))


def listed(hosts, order):
    return {name: hosts[name] for name in order}


def by_rank(planned):
    ranks = {int(wanted.mesh.env["MESHFLEET_RANK"]): name for name, wanted in planned.desired.items()}
    return [ranks[rank] for rank in range(len(planned.desired))]


def follows(order, cables):
    joined = [{cable[0], cable[3]} for cable in cables]
    return all({one, other} in joined for one, other in zip(order, [*order[1:], order[0]]))


@settings(max_examples=80)
@given(rings(), st.booleans())
def test_any_ring_gets_ranks_and_settings_that_stock_nccl_can_use(ring, relays):
    cables, order = ring
    planned = plan_run(listed(surveys_for(cables, relays=relays), order))
    ranks, is_relayed = by_rank(planned), relays and len(order) == 4
    assert ranks[0] == order[0]
    assert follows(ranks, cables)
    assert (ranks == order) == follows(order, cables)
    assert ("not the inventory's order" in planned.summary[1]) == (ranks != order)
    for name, wanted in planned.desired.items():
        mesh = wanted.mesh
        assert STOCK.items() <= mesh.env.items()
        assert "NCCL_SWITCHLESS_RING_ONLY" not in mesh.env
        assert (mesh.shape, mesh.rank, mesh.size) == ("ring", ranks.index(name), len(order))
        assert {bool(mesh.routes), bool(mesh.rules), bool(mesh.markers), "B12X_ROCE_HCA" in mesh.env} == {
            is_relayed
        }
    hosts = listed(applied(planned, surveys_for(cables, relays=relays)), order)
    assert plan_run(hosts).desired == planned.desired
    assert len(proof.trials(hosts)) == 2 * len(order) + 4 * is_relayed
    assert causes(verified(hosts)) == []


@pytest.mark.parametrize(
    ("loop", "ranks"), [("abcd", "abcd"), ("adcb", "abcd"), ("acbd", "acbd"), ("abdc", "abdc")]
)
def test_on_each_loop_of_four_the_variable_the_maps_the_page_and_the_models_agree(recorded_host, loop, ranks):
    planned = plan_run(surveys_for(ring_of(loop)))
    assert by_rank(planned) == [*ranks]
    assert planned.summary[1].endswith(", ".join(f"{rank} {name}" for rank, name in enumerate(ranks)))
    maps = mesh_plan(facts_for(ring_of(loop)), [*ranks])["env"]["B12X_ROCE_PEER_HCA_MAPS"]
    status = report.status(converged(ring_of(loop)), [])
    drawn = page.render([status], now=datetime.now()).split("<g>")
    for rank, name in enumerate(ranks):
        mesh = planned.desired[name].mesh
        assert mesh.env["B12X_ROCE_PEER_HCA_MAPS"] == maps
        assert status.details["ranks"][name] == rank
        assert f">rank {rank}<" in next(part for part in drawn if part.startswith(f"<title>{name}<"))
        host = recorded_host({layout.PLAN: json.dumps({"version": 1, **asdict(mesh)})})
        assert published.membership(host) == published.Membership(rank, 4, "ring", mesh.env)


@pytest.mark.parametrize("cables", [["a0-b0"], ["a0-b0-c0-d0"]])
def test_a_pair_and_a_switch_keep_the_list_and_get_no_rings_settings(cables):
    order = [end[0] for end in reversed(cables[0].split("-"))]
    hosts = listed(surveys_for(cables), order)
    for name in order:
        update(hosts, name, nccl_patched=True)
    planned = plan_run(hosts)
    assert by_rank(planned) == order
    assert not {"NCCL_ALGO", "NCCL_SWITCHLESS_RING_ONLY"} & planned.desired["a"].mesh.env.keys()


def test_the_filter_keeps_an_explicit_order_that_the_cables_do_not_follow():
    planned = mesh_plan(facts_for(ring_of("acbd")), [*"abcd"], relays=False)
    assert [planned["hosts"][name]["env"]["MESHFLEET_RANK"] for name in "abcd"] == [*"0123"]
    assert (planned["ring_order"], planned["fabric"], planned["env"]) == ([*"acbd"], None, {})


def test_without_relays_a_ring_of_four_needs_nothing_of_its_cards():
    hosts = surveys_for(RING, relays=False)
    update_port(hosts, "a", P0, steering_mode=None, tc_offload=False, tc_offload_fixed=True)
    assert not plan_run(hosts).desired["a"].mesh.markers


def test_turning_relays_off_takes_them_away(spark, stages):
    stages("tune", "relay")
    spark.call("relay", plan_run(surveys_for(RING, addressed=True, relays=False)).desired["a"])
    assert (spark.rules, spark.routes, spark.markers, spark.cards[P0]["flow_steering_mode"]) == (
        [],
        [],
        {},
        "dmfs",
    )
    assert "B12X" not in spark.host.read(layout.ENV_FILE)


def test_the_patched_librarys_settings_come_only_with_it_on_every_host():
    hosts = surveys_for(RING, nccl_library="/opt/libnccl.so.2")
    for name in hosts:
        update(hosts, name, nccl_patched=False)
    assert "NCCL_SKIP_TREE_CONNECT" not in plan_run(hosts).desired["a"].mesh.env
    for name in "acd":
        update(hosts, name, nccl_patched=True)
    assert "b: /opt/libnccl.so.2 lacks SWITCHLESS_RING_ONLY, and a's library has" in refusal(hosts)
    update(hosts, "b", nccl_patched=True)
    patched = dict.fromkeys(
        ("NCCL_SWITCHLESS_RING_ONLY", "NCCL_SKIP_TREE_CONNECT", "NCCL_IB_EXTENDED_IPV4_GIDS"), "1"
    )
    patched |= {"NCCL_IB_PRESERVE_PCI_DOMAIN": "1", "NCCL_P2P_LEVEL": "SYS", "NCCL_MIN_NCHANNELS": "4"}
    assert (STOCK | patched).items() <= plan_run(hosts).desired["a"].mesh.env.items()


def test_the_user_overrides_adds_or_takes_away_any_setting():
    usual = plan_run(surveys_for(RING)).desired["a"].mesh.env
    overrides = dict.fromkeys(usual.keys() - {"MESHFLEET_RANK"}, 7) | {"NCCL_DEBUG": "INFO", "NCCL_ALGO": ""}
    hosts = surveys_for(RING)
    hosts["a"] = replace(hosts["a"], settings=surveys_for(RING, environment=overrides)["a"].settings)
    planned = plan_run(hosts).desired
    expected = {name: str(value) for name, value in overrides.items() if value}
    assert planned["a"].mesh.env == expected | {"MESHFLEET_RANK": "0"}
    assert STOCK.items() <= planned["b"].mesh.env.items()


@pytest.mark.parametrize(
    "wrong", [{"MESHFLEET_RANK": 1}, {"A B": "1"}, {"A": True}, {"A": "1\nB=2"}, {"A": '"x"'}, {"A": "x "}]
)
def test_an_override_that_roce_env_cannot_hold(wrong):
    variables = Variables("roce_mesh", VARIABLES | {"environment": wrong})
    role_settings.read(variables)
    (problem,) = variables.problems
    assert problem.cause.startswith("roce_mesh_environment")
