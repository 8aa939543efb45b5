"""What status.yml and verify.yml conclude."""

from dataclasses import replace

import pytest

from ansible_collections.meshfleet.compute.plugins.module_utils._host.host import Completed
from ansible_collections.meshfleet.compute.plugins.module_utils._host.problem import Problem
from ansible_collections.meshfleet.compute.plugins.module_utils._roce import prove
from ansible_collections.meshfleet.compute.plugins.module_utils._roce.contract import Count, Measured
from ansible_collections.meshfleet.compute.plugins.plugin_utils._reports import text
from ansible_collections.meshfleet.compute.plugins.plugin_utils._reports.report import no_answer
from ansible_collections.meshfleet.compute.plugins.plugin_utils._roce import collective, proof
from ansible_collections.meshfleet.compute.plugins.plugin_utils._roce import report as reports
from tests.unit.roce.fabrics import P0, P1, RING, causes, converged, cut, update, update_port, verified

BANDWIDTH = """\
 #bytes     #iterations    BW peak[Gb/sec]    BW average[Gb/sec]   MsgRate[Mpps]
 1048576    38096            0.00               213.05 \t\t   0.025397
"""
DIRECT, RELAYED = f"a {P0} to b {P1}", f"a {P0} to c {P1}"
FAILED = Measured(error="no answer")


def test_a_captured_bandwidth_is_read():
    assert prove.parse(BANDWIDTH, prove.BANDWIDTH_COLUMN) == 213.05
    assert prove.parse(BANDWIDTH.splitlines()[0], prove.BANDWIDTH_COLUMN) is None


def test_relayed_runs_in_hardware_carry_the_flow_label_at_both_ends(spark):
    schedule = proof.schedule(converged(RING))
    served = [run.argv for servers in schedule.servers.values() for run in servers.runs]
    paths = [path for clients in schedule.clients.values() for path in clients.paths]
    for commands in (served, [argv for path in paths for argv in (path.latency_argv, path.bandwidth_argv)]):
        assert (len(commands), sum("--flow_label=16383" in argv for argv in commands)) == (24, 8)
        assert all("--gid-index=3" in argv for argv in commands)
    spark.answers["--help"] = Completed(1, "  --source_ip  Source IP")
    with pytest.raises(Problem, match="no --flow_label"):
        prove.measure(spark.host, schedule.clients["a"])


def test_hardware_counters_are_read_and_waited_for(spark, stages):
    stages("tune", "relay")
    before = prove.counters(spark.host, earlier={})
    assert list(before.values()) == [Count(packets=32001, software=0)] * 2
    spark.calls.clear()
    prove.counters(spark.host, earlier=before)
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
        ({}, {"49152": Count(packets=0, software=0)}, "the counters of the relay b did not rise"),
        ({}, {"49152": Count(packets=9, software=9)}, "on its CPU, not in its card"),
        ({DIRECT: Measured(error="no answer", connected=False)}, {}, "perftest did not start"),
    ],
)
def test_what_a_relay_or_a_firewall_can_get_wrong(results, counters, cause):
    (found,) = causes(verified(converged(RING), results, counters))
    assert cause in found


def test_a_dead_marker_is_blamed_and_not_the_relay():
    hosts = converged(RING)
    update(hosts, "a", drift=[Problem("The marker on rocep1s0f0 is not attached.", "Run site.yml.")])
    report = verified(hosts, {RELAYED: FAILED}, {"49152": Count(packets=0, software=0)})
    assert {problem.host for problem in report.problems} == {"a"}


def test_verify_cannot_pass_without_traffic():
    hosts = converged(RING)
    silent = [no_answer("d", "No route to host")]
    del hosts["d"]
    assert not proof.schedule(hosts).servers
    found = causes(reports.proof(hosts, silent, proof.Traffic({}, {}, {}), [], collective.Outcome()))
    assert found[0] == "d: It did not answer: No route to host"
    assert "No RDMA traffic was sent" in found[1]


def test_status_shows_each_cable_with_speed_gid_and_drops():
    hosts = converged(RING)
    update_port(hosts, "b", P1, rx_out_of_buffer=40, packet_seq_err=2)
    report = reports.status(hosts, [])
    assert (len(report.items), causes(report)) == (8, [])
    assert f"a {P0} - b {P1} up 200 / 200 3 / 3 0 / 42" in " ".join(text.render([report]).split())
    assert "dropped 40 frames" in report.details["notes"][0]


def test_status_names_a_cut_a_silent_and_a_flapping_cable():
    hosts = cut(converged(RING), "b0-c1")
    hosts["d"].seen.probed[P0] = replace(hosts["d"].seen.probed[P0], flaps=3)
    for name, port in (("a", "f0np0"), ("b", "f1np1")):
        update(hosts, name, probed={n: p for n, p in hosts[name].seen.probed.items() if port not in n})
    found = "\n".join(causes(reports.status(hosts, [])))
    assert found.count("The cable between b port 0 and c port 1 has no link") == 1
    assert f"with b {P1}, but its cable carries nothing from the group" in found
    assert f"d: {P0} is flapping" in found
