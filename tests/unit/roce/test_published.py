"""What other subjects learn of the fabric."""

import json
from pathlib import Path

import pytest

from ansible_collections.meshfleet.compute.plugins.module_utils._host import messages
from ansible_collections.meshfleet.compute.plugins.module_utils._monitor import findings
from ansible_collections.meshfleet.compute.plugins.module_utils._monitor.report import Report
from ansible_collections.meshfleet.compute.plugins.module_utils._roce import layout, published

# The plan.json of each host, as the released main's planner made it.
RELEASED = json.loads(Path(__file__).with_name("cases").joinpath("released/plans.json").read_text())


def test_a_host_without_a_fabric_is_no_member(recorded_host):
    assert published.membership(recorded_host()) is None


@pytest.mark.parametrize(
    ("fabric", "shape", "order"),
    [
        ("pair", "pair", "ab"),
        ("three", "ring", "abc"),
        ("switch", "switch", "abc"),
        ("four", "ring", "abcd"),
        ("four_backwards", "ring", "abcd"),
        ("four_shuffled", "ring", "acdb"),
    ],
)
def test_a_released_plan_gives_ranks_that_follow_the_cables(recorded_host, fabric, shape, order):
    for name, plan in RELEASED[fabric].items():
        found = published.membership(recorded_host({layout.PLAN: json.dumps(plan)}))
        assert messages.loads(messages.dumps(found)) == published.Membership(
            order.index(name), len(order), shape, plan["env"]
        )


@pytest.mark.parametrize(("fabric", "count"), [("three", 3), ("four_shuffled", 4), ("switch", 3)])
def test_each_cable_is_found_once_and_is_down_if_either_half_is(recorded_host, fabric, count):
    reports = {}
    for name, plan in RELEASED[fabric].items():
        files = {layout.PLAN: json.dumps(plan)}
        for index, (netdev, port) in enumerate(plan["ports"].items()):
            files[f"/sys/class/net/{netdev}/operstate"] = "down" if (name, index) == ("a", 0) else "up"
            files[f"/sys/class/infiniband/{port['rdma_device']}/ports/1/state"] = "4: ACTIVE"
        reports[name] = Report(name, name, cables=published.cables(recorded_host(files)))
    found = list(findings.of_reports(reports, 90))
    assert len(found) == count
    assert [(one.hosts[0], len(one.hosts)) for one in found if one.is_bad] == [
        ("a", 1 + (fabric != "switch"))
    ]
