"""What a kernel or a switch lacks is named, and all that can be known is known before any change."""

from dataclasses import replace
from types import SimpleNamespace

import pytest

from ansible_collections.meshfleet.compute.plugins.module_utils._host.host import Completed
from ansible_collections.meshfleet.compute.plugins.module_utils._host.problem import Problem
from ansible_collections.meshfleet.compute.plugins.module_utils._roce import contract, probe, sysfs
from ansible_collections.meshfleet.compute.plugins.module_utils._roce.contract import (
    Measured,
    Preview,
    Survey,
)
from ansible_collections.meshfleet.compute.plugins.plugin_utils._problems import Refusal
from ansible_collections.meshfleet.compute.plugins.plugin_utils._roce import plan, proof, report, steps
from tests.unit.roce.fabrics import (
    P0,
    RING,
    causes,
    converged,
    cut,
    plan_run,
    refusal,
    surveys_for,
    update,
    verified,
)

SWITCH = ["a0-b0-c0"]


def with_obstacles(spark, hosts, release, symbols=""):
    spark.write("/run/systemd/system/x", "")
    spark.write("/proc/sys/kernel/osrelease", release)
    spark.write("/proc/kallsyms", f"0 t mlx5_fs_cmd_get_dr_cmds [mlx5_core]\n{symbols}")
    update(hosts, "a", obstacles=spark.call("observe", Survey(hosts["a"].settings.setup, 0)).obstacles)
    return hosts


def test_a_kernel_without_hmfs_is_known_before_any_change(spark):
    said = refusal(with_obstacles(spark, surveys_for(RING), "6.11.0-1016-nvidia"))
    assert said.startswith("a: The card's driver in Linux 6.11.0-1016-nvidia has no steering mode hmfs")
    assert "Remedy: Update the host" in said
    assert not spark.ran("set")


@pytest.mark.parametrize(
    ("cables", "variables", "release", "symbols"),
    [
        (RING, {}, "6.14.0-1013-nvidia", ""),
        (RING, {}, "6.8.0", "0 T mlx5_fs_cmd_get_hws_cmds [mlx5_core]"),
        (RING, {"relays": False}, "6.11.0", ""),
        (RING, {"offload": False}, "6.11.0", ""),
        (["a0-b0-c0-d0"], {}, "6.11.0", ""),
        (["a0-b0"], {}, "6.11.0", ""),
    ],
)
def test_hmfs_stops_no_fabric_that_has_it_or_needs_none(spark, cables, variables, release, symbols):
    assert (
        plan_run(with_obstacles(spark, surveys_for(cables, **variables), release, symbols))
        .desired["a"]
        .addresses
    )


def test_all_that_hosts_lack_is_reported_beside_a_fault_of_the_cables(spark):
    spark.answers["modprobe"] = Completed(
        1, stderr="modprobe: WARNING: Module act_pedit not found in directory"
    )
    hosts = cut(surveys_for(RING, marker="/opt/marker", nccl_library="/opt/libnccl.so"), "b0-c1")
    said = refusal(with_obstacles(spark, hosts, "6.11.0"))
    for cause in (
        "hmfs",
        "lacks the modules act_pedit,",
        "roce_mesh_marker",
        "roce_mesh_nccl_library",
        "is down",
    ):
        assert cause in said


def test_the_planners_and_the_hosts_refusals_make_one_error(spark):
    hosts = with_obstacles(spark, surveys_for(RING), "6.11.0")
    planned = plan.plan(hosts, missing=[], tuned={}, check_mode=False)
    replies = {contract.PREVIEW: {"b": Preview(["tune"], [Problem("RDMA is in use.", "Wait.")])}}
    with pytest.raises(Refusal, match=r"(?s)a: .*hmfs.*b: RDMA is in use"):
        steps.review(SimpleNamespace(hosts=list(hosts), recall=lambda _: planned, replies=replies.get))


def behind_a_switch(hosts, passing):
    """`passing` has the MTU of each host's port of the switch."""
    owners = {port.mac: name for name, host in hosts.items() for port in host.seen.facts.ports.values()}
    for name, host in hosts.items():
        for netdev, probed in host.seen.probed.items():
            # A port's other half is heard inside the card.
            largest = {
                mac: 9000 if owners[mac] == name else min(passing[name], passing[owners[mac]])
                for mac in probed.heard
            }
            host.seen.probed[netdev] = replace(probed, largest=largest)
    return hosts


@pytest.mark.parametrize("cables", [SWITCH, ["a0-b0"]])
def test_a_switch_without_jumbo_frames_is_named_and_no_cable_is_blamed(cables):
    hosts = behind_a_switch(converged(cables), dict.fromkeys("abc", 1500))
    failed = {trial.name: Measured(8.4, error="no answer") for trial in proof.trials(hosts)}
    for found in (report.status(hosts, []), verified(hosts, failed)):
        assert causes(found)[0] == (
            f"a: {P0} has MTU 9000, and the switch's MTU is lower: "
            "frames of 1500 bytes pass, and those of 9000 do not."
        )
        assert all("roce_mesh_mtu: 1500" in problem.remedy for problem in found.problems)
    assert causes(verified(behind_a_switch(converged(cables, mtu=1500), dict.fromkeys("abc", 1500)))) == []


def test_one_port_of_a_switch_without_jumbo_frames():
    hosts = behind_a_switch(converged(SWITCH), {"a": 9000, "b": 1500, "c": 9000})
    assert {problem.host for problem in report.status(hosts, []).problems} == {"b"}


def test_a_size_counts_only_once_every_size_has_had_its_turns(spark):
    listener = probe.Listener(next(iter(sysfs.find(spark.host, {}))))
    header = bytes(6) + bytes.fromhex("020000000101")
    listener.take(header + b"\x08\x06" + bytes(24) + probe.TARGET)
    for _ in range(probe.REPEATS):
        assert listener.result().largest == {}
        for size in (1500, 576):
            listener.take(header + b"\x88\xb6" + bytes(size))
    assert listener.result().largest == {"02:00:00:00:01:01": 1500}
