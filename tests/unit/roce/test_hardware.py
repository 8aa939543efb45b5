"""Facts, tuning, offloaded rules and markers, on a recorded Spark."""

import json
import os
import subprocess
import sys
import zipfile
from dataclasses import replace
from io import BytesIO

import pytest

from ansible_collections.meshfleet.compute.plugins.module_utils._host import zipapp
from ansible_collections.meshfleet.compute.plugins.module_utils._host.host import TIMED_OUT, Completed
from ansible_collections.meshfleet.compute.plugins.module_utils._host.problem import Problem
from ansible_collections.meshfleet.compute.plugins.module_utils._roce import (
    claims,
    facts,
    keeper,
    mesh,
    sysfs,
)
from ansible_collections.meshfleet.compute.plugins.module_utils._roce.contract import Survey
from tests.unit.roce.fabrics import NETDEVS, P0, P0_SECOND, P1, RING, facts_for

ALL = ("tune", "settle", "relay")


def published(spark):
    return facts.as_published(facts.gather(spark.host, {}))


def test_the_facts_of_a_tuned_spark_are_those_that_the_planner_takes(spark, stages):
    stages("tune")
    found = published(spark)
    assert found["management_netdev"] == "enP7s7"
    for netdev, expected in facts_for(RING)["a"]["ports"].items():
        assert expected.items() <= found["ports"][netdev].items()
    more = {"firmware": "28.45.4028", "speed_mbps": 200000, "roce_mtu": 4096, "trust": "pcp"}
    more |= {"rx_out_of_buffer": 7, "out_of_sequence": 5, "packet_seq_err": 6, "hairpin_num_queues": 4}
    assert more.items() <= found["ports"][P0].items()
    assert found["ports"][P0]["unknown"] == {"eswitch_mode": "kernel answers: Operation not permitted"}


def test_a_missing_tool_gives_null_with_the_reason(spark):
    spark.missing = {"devlink", "ethtool"}
    port = published(spark)["ports"][P0]
    assert (port["tc_offload"], port["hairpin_queue_size"], port["gid_index"]) == (None, None, 3)
    assert port["unknown"]["steering_mode"] == "devlink is not installed"


@pytest.mark.parametrize(
    ("line", "on", "fixed"),
    [
        ("on", True, False),
        ("on [fixed]", True, True),
        ("off [fixed]", False, True),
        ("off [requested on]", False, False),
    ],
)
def test_offload_as_ethtool_shows_it(spark, line, on, fixed):
    spark.cards[P0]["offload"] = line
    port = published(spark)["ports"][P0]
    assert (port["tc_offload"], port["tc_offload_fixed"]) == (on, fixed)


def test_a_queue_size_counts_only_after_a_reload_that_worked(spark):
    spark.cards[P0]["hairpin_queue_size"] = 8192
    assert published(spark)["ports"][P0]["hairpin_queue_size"] == 1024
    failed = {"reload_failed": True, "stats": {"reload": {"driver_reinit": {"unspecified": 1}}}}
    spark.answers["devlink -s"] = Completed(0, json.dumps({"dev": {"pci/0000:01:00.0": failed}}))
    assert published(spark)["ports"][P0]["hairpin_queue_size"] is None


@pytest.mark.parametrize("described", [{"eth9": {"port": 0}}, {P0: {"prot": 0}}, {P0: 1}, {P0: {"port": -1}}])
def test_a_badly_described_port(spark, described):
    with pytest.raises(Problem, match=f"The inventory describes {next(iter(described))}"):
        facts.gather(spark.host, sysfs.read_places(described))


def test_tuning_reloads_one_function_at_a_time_and_sets_again_what_that_loses(spark, stages):
    stages("tune")
    steps = [
        call[2] if call[0] == "devlink" else call[-1]
        for call in spark.calls
        if {"reload", "--trust=pcp"} & {*call}
    ]
    assert steps[4:] == ["reload", "--trust=pcp"] * 4
    tuned = {
        "offload": "on",
        "trust": "pcp",
        "flow_steering_mode": "hmfs",
        "hairpin_queue_size": 8192,
        "reloads": 1,
    }
    assert all(tuned.items() <= card.items() for card in spark.cards.values())
    assert stages("tune") == []


def test_rules_and_markers_are_applied_once(spark, stages, wanted):
    stages(*ALL)
    assert spark.ran("filter", "add") == wanted.mesh.rules
    assert spark.ran("route", "add") == wanted.mesh.routes
    assert sorted(spark.markers) == ["roceP2p1s0f1", "rocep1s0f0"]
    assert stages(*ALL) == []


def test_not_in_hw_fails_and_leaves_nothing(spark, stages):
    spark.offloads_rules = False
    with pytest.raises(Problem, match="is not_in_hw"):
        stages(*ALL)
    assert (spark.rules, spark.routes, spark.qdiscs, spark.markers) == ([], [], set(), {})
    assert not mesh.stored(spark.host, check_mode=True).ports


def test_a_marker_that_does_not_attach_takes_the_rules_back(spark, stages):
    spark.answers["systemctl restart"] = Completed(0)
    with pytest.raises(Problem, match="did not attach"):
        stages(*ALL)
    assert (spark.rules, spark.routes) == ([], [])


def test_a_rule_refused_under_dscp_trust_gives_the_remedy(spark, stages):
    spark.missing = {"mlnx_qos"}
    with pytest.raises(Problem, match=r"(?s)only PCP trust state.*mlnx_qos --trust=pcp"):
        stages(*ALL)


@pytest.mark.parametrize(
    "wrong",
    [*({key: "02:00:00:00:00:99"} for key in ("src_mac", "dst_mac", "mac")), {"to": P0}, {"in_hw": False}],
)
def test_each_field_of_our_own_rule_is_compared_and_repaired(spark, stages, wrong):
    stages(*ALL)
    right = dict(spark.rules[-1])
    spark.rules[-1] |= wrong
    assert len(stages("relay")) == 1
    assert spark.rules[-1] == right


@pytest.mark.parametrize(
    "wrong", [{"gateway": "10.1.0.9"}, {"dev": P1}, {"prefsrc": "10.1.0.9"}, {"metrics": [{"mtu": 1400}]}]
)
def test_each_field_of_our_own_route_is_compared_and_repaired(spark, stages, wrong):
    stages(*ALL)
    right = dict(spark.routes[0])
    spark.routes[0] |= wrong
    assert len(stages("relay")) == 1
    assert spark.routes[-1] == right


def test_identical_foreign_rules_are_accepted_and_outlive_the_mesh(spark, stages, wanted):
    stages("tune")
    for argv in (*wanted.mesh.routes, *wanted.mesh.rules):
        spark.run(argv)
    before = json.dumps([spark.rules, spark.routes])
    assert not [subject for subject in stages("relay") if subject.startswith(("relay rule", "route"))]
    stages("remove")
    assert (json.dumps([spark.rules, spark.routes]), spark.markers) == (before, {})


def test_a_foreign_rule_that_sees_our_frames_first_is_refused(spark, stages, wanted):
    stages("tune")
    spark.run([*wanted.mesh.rules[0][:9], "11", *wanted.mesh.rules[0][10:]])
    with pytest.raises(Problem, match=r"meshfleet did not make: .* pref 11 "):
        stages("relay")


def test_removal_puts_the_settings_back(spark, stages):
    stages(*ALL, "remove")
    assert (spark.rules, spark.routes, spark.qdiscs, spark.markers) == ([], [], set(), {})
    assert {"offload": "off", "trust": "dscp", "flow_steering_mode": "dmfs"}.items() <= spark.cards[
        P0
    ].items()


def test_the_keeper_mends_all_that_a_reload_breaks_even_while_the_other_half_is_in_use(spark, stages):
    stages(*ALL)
    rules, markers = sorted(map(str, spark.rules)), dict(spark.markers)
    spark.start_process(77, "python3", P0)
    spark.run(["devlink", "dev", "reload", "pci/0002:01:00.1"])
    assert mesh.drift(mesh.stored(spark.host, check_mode=True))
    assert keeper.restore(spark.host) == []
    assert (sorted(map(str, spark.rules)), len(spark.routes)) == (rules, 2)
    assert [device for device in markers if spark.markers[device] != markers[device]] == ["roceP2p1s0f1"]
    assert not mesh.drift(mesh.stored(spark.host, check_mode=True))


def test_the_keeper_tunes_again_after_a_boot_but_not_after_a_reload_that_hung(spark, stages):
    def boot():
        for card in spark.cards.values():
            card |= {"hairpin_queue_size": 1024, "reloads": 0}

    stages(*ALL)
    boot()
    assert keeper.restore(spark.host) == []
    assert [card["reloads"] for card in spark.cards.values()] == [1] * 4
    boot()
    spark.answers["devlink reload"] = Completed(TIMED_OUT)
    assert "hangs" in keeper.restore(spark.host)[0]
    spark.answers.clear()
    assert "did not finish" in keeper.restore(spark.host)[0]
    assert spark.cards[P0]["reloads"] == 0
    stages("tune")
    assert spark.cards[P0]["reloads"] == 1


def use_in_a_container(spark):
    spark.start_process(4242, "sglang", P0)
    return r"sglang \(pid 4242\) on rocep1s0f0"


def use_in_the_kernel(spark):
    pairs = [{"ifname": "rocep1s0f0", "type": "RC", "comm": name} for name in ("mlx5_ib", "nvme_rdma")]
    spark.answers["rdma qp"] = Completed(0, json.dumps(pairs))
    return "in use by the kernel's nvme_rdma on rocep1s0f0"


def connect_over_the_port(spark):
    spark.write(f"/proc/{os.getpid()}/environ", "SSH_CONNECTION=10.1.0.2 50000 10.1.0.1 22\0")
    return "an SSH connection, perhaps Ansible's, runs over enp1s0f0np0"


@pytest.mark.parametrize("occupy", [use_in_a_container, use_in_the_kernel, connect_over_the_port])
def test_no_reload_and_no_repair_of_a_port_that_is_in_use(spark, stages, occupy):
    stages(*ALL)
    reason = occupy(spark)
    spark.calls.clear()
    spark.cards[P0]["hairpin_queue_size"] = 1024
    spark.set_gids(P0, 2, 4)
    for stage in ("tune", "settle"):
        with pytest.raises(Problem, match=reason):
            stages(stage)
    assert len(keeper.restore(spark.host)) == 3
    assert not spark.ran("reload")
    assert not spark.ran("sh")


def test_the_keeper_replaces_no_rule_that_is_relaying(spark, stages):
    stages(*ALL)
    spark.rules[0] |= {"mac": "02:00:00:00:00:99", "frames_per_second": 1000}
    assert "it is relaying traffic" in keeper.restore(spark.host)[0]
    assert not spark.ran("filter", "delete")


def test_a_relay_is_not_reloaded_under_other_hosts_traffic(stages):
    with pytest.raises(Problem, match="RDMA is in use by b's sglang"):
        stages("tune", remote_users=["b's sglang"])


@pytest.mark.parametrize(
    ("file", "text", "claimed"),
    [
        ("netplan/40-cx7.yaml", f"network:\n  ethernets:\n    {P0}:\n      mtu: 9000\n", [P0]),
        ("netplan/40-cx7.yaml", f'\ufeffnetwork:\r\n  ethernets: {{"{P0_SECOND}": {{}}}}\r\n', [P0_SECOND]),
        ("netplan/40-cx7.yaml", f"network:\n  # {P0}:\n  ethernets:\n    enP7s7: {{}}  # not {P1}\n", []),
        ("netplan/50.yaml", "network:\n  ethernets:\n    all:\n      match: {name: 'enp*'}\n", [P0, P1]),
        ("netplan/40-cx7.yaml.bak", P0, []),
        ("NetworkManager/system-connections/x", "[ethernet]\nmac-address=02:00:00:00:00:02\n", [P1]),
        ("systemd/network/80.network", "[Match]\nName = eth* en*\n", NETDEVS),
        ("systemd/network/80.network", "[Match]\nName=en*\nMACAddress=02:11:11:11:11:11\n", []),
        ("network/interfaces", f"iface {P1} inet static\n", [P1]),
    ],
)
def test_files_that_claim_a_port(spark, file, text, claimed):
    spark.write(f"/etc/{file}", text)
    found = claims.by_port(spark.host, list(sysfs.find(spark.host, {})))
    assert {netdev: files for netdev, files in found.items() if files} == {
        n: [f"/etc/{file}"] for n in claimed
    }


def test_the_survey_notices_a_hand_installed_mesh_and_reads_the_nccl_library(spark, wanted):
    survey = Survey(replace(wanted.setup, nccl_library="/nccl.so"), link_timeout=0)
    spark.write("/run/systemd/system/x", "")
    (obstacle,) = spark.call("observe", survey).obstacles.always
    assert "Could not read roce_mesh_nccl_library" in obstacle.cause
    spark.write("/nccl.so", "\0ELF NCCL_ALGO")
    spark.answers["list-units"] = Completed(0)
    seen = spark.call("observe", survey)
    assert (seen.hand_installed, seen.nccl_patched) == (False, False)
    spark.write("/nccl.so", "\0ELF SWITCHLESS_RING_ONLY\0")
    spark.answers["dsv41-mesh.service"] = Completed(0, "UnitFileState=enabled\n")
    seen = spark.call("observe", survey)
    assert (seen.hand_installed, seen.nccl_patched) == (True, True)


def test_the_keeper_is_packed_whole_and_without_ansible(tmp_path):
    packed = zipapp.build(keeper)
    assert packed == zipapp.build(keeper)
    assert not [name for name in zipfile.ZipFile(BytesIO(packed)).namelist() if "entry" in name]
    (tmp_path / "keeper.pyz").write_bytes(packed)
    script = "import sys; sys.path.insert(0, sys.argv[1]); import meshfleet._roce.keeper"
    subprocess.run([sys.executable, "-I", "-S", "-c", script, tmp_path / "keeper.pyz"], check=True)
