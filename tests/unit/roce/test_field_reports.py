"""One test for each kind of fault that Spark owners have reported in public."""

import time

import pytest

from ansible_collections.meshfleet.compute.plugins.module_utils._host.host import Completed
from ansible_collections.meshfleet.compute.plugins.module_utils._roce import (
    addresses,
    facts,
    keeper,
)
from ansible_collections.meshfleet.compute.plugins.module_utils._roce.contract import Measured, Preview
from ansible_collections.meshfleet.compute.plugins.plugin_utils._problems import Refusal
from ansible_collections.meshfleet.compute.plugins.plugin_utils._roce import report
from ansible_collections.meshfleet.compute.plugins.plugin_utils._roce.filters import mesh_plan
from tests.unit.roce.fabrics import (
    NETDEVS,
    P0,
    P0_SECOND,
    P1,
    RING,
    causes,
    converged,
    facts_for,
    plan_run,
    surveys_for,
    update,
    update_port,
    verified,
)
from tests.unit.roce.recorded_spark import RecordedSpark


def test_an_unplugged_card_is_off_the_bus(recorded_host):
    found = facts.as_published(facts.gather(recorded_host(), {}))
    assert found["ports"] == {}
    assert "takes its card off the bus" in found["hint"]
    with pytest.raises(
        Refusal, match=r"b: No ConnectX port was found. A DGX Spark takes its card off the bus"
    ):
        mesh_plan(facts_for(["a0-b0"]) | {"b": found}, ["a", "b"])


def test_two_functions_of_one_port_are_not_two_ports_whatever_their_names(tmp_path):
    names = dict(zip(NETDEVS, ("mlx5_2", "mlx5_0", "mlx5_3", "mlx5_1")))
    found = facts.gather(RecordedSpark(tmp_path, facts_for(RING)["a"]["ports"], names).host, {}).ports
    assert [(port.rdma_device, port.port, port.function) for port in found.values()] == [
        *(("mlx5_2", 0, 0), ("mlx5_0", 1, 0), ("mlx5_3", 0, 1), ("mlx5_1", 1, 1))
    ]


@pytest.mark.parametrize("cables", [["a0-b1"], ["a0-b1", "b0-c1", "c0-a1"], RING])
def test_both_functions_of_a_port_in_one_subnet(cables):
    hosts = facts_for(cables)
    for port in (port for host in hosts.values() for port in host["ports"].values() if port["ipv4"]):
        _, _, third, last = map(int, port["ipv4"][:-3].split("."))
        port["ipv4"] = f"10.1.{third // 2}.{last + 2 * port['function']}/24"
    with pytest.raises(Refusal, match=r"a: .* both functions \(PCIe halves\) of port 0 share one subnet"):
        mesh_plan(hosts, sorted(hosts))


def test_the_second_pcie_half_is_set_up_too():
    hosts = surveys_for(["a0-b0"], addressed=True)
    for name, host in hosts.items():
        host.seen.claims[P0] = ["/etc/netplan/40-cx7.yaml"]
        update_port(hosts, name, P0_SECOND, ipv4=None, mtu=1500, gid_index=None)
    wanted = plan_run(hosts).desired["a"]
    assert list(wanted.addresses) == [P0_SECOND]
    assert wanted.mesh.env["NCCL_IB_HCA"] == "rocep1s0f0,roceP2p1s0f0"


def test_a_moved_gid_is_found_and_repaired(spark, stages):
    stages("tune", "relay")
    spark.set_gids(P0, 2, 4)
    assert facts.gather(spark.host, {}).ports[P0].gid_index == 4
    assert keeper.restore(spark.host) == []
    assert facts.gather(spark.host, {}).ports[P0].gid_index == 3


def test_gid_indices_are_per_host_and_never_empty():
    hosts = facts_for(["a0-b0-c0"])
    for name, netdev in (("b", P0), ("b", P0_SECOND), ("c", P0)):
        hosts[name]["ports"][netdev]["gid_index"] = 5
    planned = mesh_plan(hosts, [*"abc"])["hosts"]
    assert [planned[name]["env"].get("NCCL_IB_GID_INDEX") for name in "abc"] == ["3", "5", None]
    hosts["a"]["ports"][P0]["gid_index"] = ""
    with pytest.raises(Refusal, match="has no RoCE v2 GID"):
        mesh_plan(hosts, [*"abc"])


def test_a_node_cabled_the_other_way_round():
    planned = mesh_plan(facts_for(["a0-b0", "b1-c1", "c0-d1", "d0-a1"]), [*"abcd"])
    assert planned["ring_order"] == [*"abcd"]
    assert planned["fabric"]["ranks"][1]["ports"]["clockwise"][0]["netdev"] == P1
    assert planned["env"]["B12X_ROCE_PEER_HCA_MAPS"].split(";")[1] == "0=0/2,2=1/3,3=1/2"


def test_a_host_that_is_away_for_a_moment_keeps_its_new_addresses(spark, stages):
    spark.answers |= {
        "systemd-networkd": Completed(0, "ActiveState=active\n"),
        "networkctl": Completed(0, "".join(f"3 {name} ether routable configured\n" for name in NETDEVS)),
    }
    stages("address")
    written = spark.host.path(f"/etc/systemd/network/10-meshfleet-{P0}.network")
    time.sleep(60)
    keeper.restore(spark.host)
    assert written.exists()
    stages("tune")
    time.sleep(600)
    keeper.restore(spark.host)
    assert written.exists()

    stages("remove")
    spark.host.path("/var/lib/meshfleet/roce").mkdir(exist_ok=True)
    stages("address")
    time.sleep(121)
    keeper.restore(spark.host)
    assert not written.exists()
    assert not addresses.is_unconfirmed(spark.host)


def test_a_dry_run_reads_everything_and_changes_nothing(spark, wanted):
    spark.write("/run/systemd/system/x", "")
    spark.write("/usr/sbin/netplan", "")
    spark.answers["-V"] = Completed(0)
    before = sorted(spark.root.rglob("*"))
    context = spark.context(check_mode=True)
    changes = context.changes
    changes.ledger.record("path", str(spark.host.path("/var/lib/meshfleet/roce")))
    found = spark.call("preview", wanted, context)
    assert found == Preview(pending=["install", "address", "tune", "relay"], problems=[])
    assert {f"hairpin setting of {netdev}" for netdev in NETDEVS} <= {
        d["before_header"] for d in changes.diffs
    }
    assert sorted(spark.root.rglob("*")) == before
    assert not [call for call in spark.calls if {"add", "set", "reload", "-K", "--write", "start"} & {*call}]


def test_a_200g_link_that_carries_13_with_clean_counters():
    slow = {f"c {P0} to d {P1}": Measured(latency_us=8.4, gbps=26.0)}
    hosts = converged(RING)
    (cause,) = causes(verified(hosts, slow))
    assert cause.startswith(f"c, d: The cable from c {P0} to d {P1} carries 26 Gb/s")
    update(hosts, "a", users=["sglang"])
    assert causes(verified(hosts, slow)) == []


def test_dockers_forward_policy_is_named(spark):
    spark.answers["iptables"] = Completed(0, "-P FORWARD DROP\n-A FORWARD -j DOCKER-USER\n")
    hosts = converged(RING)
    seen = spark.call("diagnose", hosts["b"].settings.setup)
    update(hosts, "b", docker_drops_forwarding=seen.docker_drops_forwarding)
    (note,) = report.status(hosts, []).as_dict()["notes"]
    assert "Docker's FORWARD policy on b" in note
