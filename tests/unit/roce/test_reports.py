"""What status.yml and verify.yml conclude."""

import pytest

from ansible_collections.meshfleet.compute.plugins.module_utils._host.host import Completed
from ansible_collections.meshfleet.compute.plugins.module_utils._host.problem import Problem
from ansible_collections.meshfleet.compute.plugins.module_utils._roce import perftest
from ansible_collections.meshfleet.compute.plugins.plugin_utils._reports import subjects, text
from ansible_collections.meshfleet.compute.plugins.plugin_utils._roce import proof
from tests.unit.roce.fabrics import P0, P1, RING, causes, converged, cut, port_of, verified

BANDWIDTH = """\
 #bytes     #iterations    BW peak[Gb/sec]    BW average[Gb/sec]   MsgRate[Mpps]
 1048576    38096            0.00               213.05 \t\t   0.025397
"""
DIRECT, RELAYED = f"a {P0} to b {P1}", f"a {P0} to c {P1}"
FAILED = {"error": "no answer", "connected": True}


def test_a_captured_bandwidth_is_read():
    assert perftest.parse(BANDWIDTH, "gbps") == 213.05
    assert perftest.parse(BANDWIDTH.splitlines()[0], "gbps") is None


def test_relayed_runs_in_hardware_carry_the_flow_label_at_both_ends(spark):
    hosts = proof.schedule(converged(RING))["hosts"]
    for side in ("serve", "measure"):
        runs = [run for host in hosts.values() for run in host[side]]
        assert (len(runs), sum("--flow_label=16383" in run["argv"] for run in runs)) == (24, 8)
        assert all("--gid-index=3" in run["argv"] for run in runs)
    spark.answers["--help"] = Completed(1, "  --source_ip  Source IP")
    with pytest.raises(Problem, match="no --flow_label"):
        perftest.measure(spark.host, hosts["a"]["measure"], seconds=1)


def test_hardware_counters_are_read_and_waited_for(spark, stages):
    stages("tune", "relay")
    before = perftest.counters(spark.host, earlier={})
    assert list(before.values()) == [{"packets": 32001, "software": 0}] * 2
    spark.calls.clear()
    perftest.counters(spark.host, earlier=before)
    assert len(spark.ran("tc")) > 20


def test_a_sound_ring_prints_its_matrix():
    report = verified(converged(RING))
    assert causes(report) == []
    assert "a  -                 8.4 us, 426 Gb/s  8.4 us, 426 Gb/s  8.4 us, 426 Gb/s" in text.render(
        [report]
    )


def test_a_dead_cable_is_named_and_not_the_relay_behind_it():
    report = verified(converged(RING), {DIRECT: FAILED, RELAYED: FAILED})
    assert causes(report) == [f"a, b: No RDMA traffic crossed the cable from {DIRECT}: no answer."]


def test_a_dead_cable_on_the_far_side_of_a_relay():
    report = verified(converged(RING), {f"b {P0} to c {P1}": FAILED, RELAYED: FAILED})
    assert [cause[:5] for cause in causes(report)] == ["b, c:"]


@pytest.mark.parametrize(
    ("results", "counters", "cause"),
    [
        ({RELAYED: FAILED}, {"49152": None}, "b: The relay b does not pass RDMA traffic"),
        ({}, {"49152": {"packets": 0, "software": 0}}, "the counters of the relay b did not rise"),
        ({}, {"49152": {"packets": 9, "software": 9}}, "on its CPU, not in its card"),
        ({DIRECT: {"error": "no answer", "connected": False}}, {}, "perftest did not start"),
    ],
)
def test_what_a_relay_or_a_firewall_can_get_wrong(results, counters, cause):
    (found,) = causes(verified(converged(RING), results, counters))
    assert cause in found


def test_a_dead_marker_is_blamed_and_not_the_relay():
    hosts = converged(RING)
    hosts["a"].seen["drift"] = [
        {"cause": "The marker on rocep1s0f0 is not attached.", "remedy": "Run site.yml."}
    ]
    report = verified(hosts, {RELAYED: FAILED}, {"49152": {"packets": 0, "software": 0}})
    assert {problem["host"] for problem in report["problems"]} == {"a"}


def test_verify_cannot_pass_without_traffic():
    hosts = converged(RING)
    silent = {"d": {"unreachable": True, "msg": "No route to host"}}
    del hosts["d"]
    assert not proof.schedule(hosts)["hosts"]
    found = causes(subjects.roce_proof(hosts, silent, {}, {}, {}))
    assert found[0] == "d: It did not answer: No route to host"
    assert "No RDMA traffic was sent" in found[1]


def test_status_shows_each_cable_with_speed_gid_and_drops():
    hosts = converged(RING)
    port_of(hosts, "b", P1).update(rx_out_of_buffer=40, packet_seq_err=2)
    report = subjects.roce(hosts, {})
    assert (len(report["items"]), causes(report)) == (8, [])
    assert f"a {P0} - b {P1} up 200 / 200 3 / 3 0 / 42" in " ".join(text.render([report]).split())
    assert "dropped 40 frames" in report["notes"][0]


def test_status_names_a_cut_a_silent_and_a_flapping_cable():
    hosts = cut(converged(RING), "b0-c1")
    hosts["d"].seen["probed"][P0]["flaps"] = 3
    for name, port in (("a", "f0np0"), ("b", "f1np1")):
        hosts[name].seen["probed"] = {n: p for n, p in hosts[name].seen["probed"].items() if port not in n}
    found = "\n".join(causes(subjects.roce(hosts, {})))
    assert found.count("The cable between b port 0 and c port 1 has no link") == 1
    assert f"with b {P1}, but its cable carries nothing from the group" in found
    assert f"d: {P0} is flapping" in found
