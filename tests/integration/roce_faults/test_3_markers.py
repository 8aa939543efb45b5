"""Marker processes under real systemd. The ports here are no cards, so the plans are made by hand."""

from tests.integration.spark_steps import forwarding, run_stage, start_rdma_job
from tests.integration.steps import on, put
from tests.lab.shell import wait_until

HOST, DEVICE = "spark3", "rocep1s0f0"
UNIT = f"meshfleet-roce-marker@{DEVICE}"
# Holds the device as a marker does, and like one stays up when the device goes.
STAND_IN = """#!/bin/sh
exec 3< "$(readlink -f /dev/infiniband/by-ibdev/uverbs-$2)"
echo '{"attached":true}'
exec sleep infinity
"""


def stage(name, marker=None):
    return run_stage(HOST, name, marker=marker, markers=[DEVICE])


def marker_pid():
    return on(HOST, f"systemctl show --value --property=MainPID {UNIT}")


def test_our_marker_is_built_on_the_host_and_fails_clearly_without_the_card():
    before = forwarding(HOST)
    stage("install").succeeded()
    stage("relay").failed(f"The marker on {DEVICE} did not attach", "could not create the flow matcher")
    assert (marker_pid(), forwarding(HOST)) == ("0", before)


def test_a_users_marker_is_not_restarted_under_running_work():
    for name in ("my marker 100%", "another"):
        put(HOST, f"/usr/local/bin/{name}", STAND_IN, "755")
    stage("relay", "/usr/local/bin/my marker 100%").succeeded()
    running = marker_pid()
    assert running != "0"
    start_rdma_job(HOST, DEVICE)
    stage("relay", "/usr/local/bin/another").failed("Will not stop the marker", "ibv_rc_pingpong")
    assert marker_pid() == running
    on(HOST, "sudo systemctl stop job")


def test_the_keeper_restarts_a_marker_whose_device_was_replaced():
    running = marker_pid()
    on(HOST, f"sudo rdma link delete {DEVICE}; sudo rdma link add {DEVICE} type rxe netdev enp1s0f0np0")
    wait_until(lambda: marker_pid() not in ("0", running), "a new marker")
    wait_until(
        lambda: "deleted" not in on(HOST, f"sudo readlink /proc/{marker_pid()}/fd/3 || echo deleted"), "it"
    )
    wait_until(lambda: "Restored: marker" in on(HOST, "sudo journalctl -b -u meshfleet-roce"), "the log")
