"""The keeper as a service, and what a host says of its stored plan."""

from dataclasses import replace

import pytest

from ansible_collections.meshfleet.compute.plugins.module_utils._host.host import Completed
from ansible_collections.meshfleet.compute.plugins.module_utils._host.problem import Problem
from ansible_collections.meshfleet.compute.plugins.module_utils._roce import layout
from ansible_collections.meshfleet.compute.plugins.module_utils._roce.contract import Survey
from tests.unit.roce.fabrics import NETDEVS, RING, converged, plan_run, update


@pytest.fixture
def wanted(wanted):
    return replace(wanted, setup=replace(wanted.setup, marker="/usr/bin/marker"))


@pytest.fixture
def installed(spark, stages):
    for path in ("/run/systemd/system/x", "/usr/bin/marker"):
        spark.write(path, "")
    spark.host.path("/usr/bin/marker").chmod(0o755)
    spark.host.path(layout.STATE).rmdir()
    spark.write(layout.KEEPER_PID, 71)
    spark.answers |= {
        "-V": Completed(0),
        "--property=MainPID": Completed(0, "71\n"),
        "systemd-networkd": Completed(0, "ActiveState=active\n"),
        "networkctl": Completed(0, "".join(f"3 {name} ether routable configured\n" for name in NETDEVS)),
    }
    stages("install", "address", "tune", "relay")


@pytest.mark.usefixtures("installed")
def test_a_keeper_that_does_not_come_up_is_rolled_back(spark, stages):
    spark.write(layout.KEEPER, "the earlier keeper")
    spark.answers["--property=MainPID"] = Completed(0, "72\n")
    with pytest.raises(Problem, match=r"did not come up\. It runs as before"):
        stages("install")
    assert spark.host.read(layout.KEEPER) == "the earlier keeper"
    assert not spark.host.path(layout.PREVIOUS).exists()


@pytest.mark.usefixtures("installed")
def test_a_survey_says_whether_the_host_holds_its_stored_plan(spark, wanted):
    spark.answers[layout.KEEPER_UNIT] = Completed(0, "ActiveState=active\nUnitFileState=enabled\n")
    seen = spark.call("observe", Survey(wanted.setup, 0))
    assert (seen.is_converged, seen.plan, seen.addresses) == (True, wanted.mesh, wanted.addresses)
    assert not spark.call("observe", Survey(replace(wanted.setup, marker=None), 0)).is_converged
    spark.rules.pop()
    assert not spark.call("observe", Survey(wanted.setup, 0)).is_converged


def test_a_host_that_holds_an_older_plan_is_not_converged():
    hosts = converged(RING)
    update(hosts, "a", is_converged=True)
    assert hosts["a"].holds(plan_run(hosts).desired["a"])
    assert not hosts["b"].holds(plan_run(hosts).desired["b"])
    hosts["a"] = replace(hosts["a"], settings=replace(hosts["a"].settings, management_netdev="wlan0"))
    assert not hosts["a"].holds(plan_run(hosts).desired["a"])
