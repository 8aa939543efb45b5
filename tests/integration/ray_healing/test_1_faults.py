"""Within two minutes of each fault's end, every host runs tasks again."""

import subprocess
import time

import pytest

from tests.integration.ray_steps import HOSTS, ray_listeners, try_every_host, wait_until_whole
from tests.integration.steps import Fleet, on, open_ports, put, try_on
from tests.lab import machines
from tests.lab.layout import MACHINES
from tests.lab.shell import wait_until

fleet = Fleet("ray")
TEMP = "/var/lib/meshfleet/ray/tmp"
# Ray gives a node up after five checks of 13 s, and a node its head after 60 s.
PAST_RAYS_TIMEOUTS = 80
KNOCK = """
import os, socket, sys, time
knocks = 0
while not os.path.exists("enough"):
    for port in (6379, 20400):
        with socket.socket() as probe:
            probe.settimeout(0.05)
            knocks += 1
            assert probe.connect_ex((sys.argv[1], port)), f"port {port} was open"
    time.sleep(0.02)
os.remove("enough")
assert knocks > 20
"""


@pytest.mark.parametrize("host", ["server", "head"])
def test_a_reboot_heals_and_no_port_opens_meanwhile(host):
    put("outsider", "/home/pat/knock.py", KNOCK)
    with subprocess.Popen(
        machines.ssh_command("outsider", f"python3 knock.py {MACHINES[host].address}")
    ) as knock:
        try:
            machines.reboot([host])
            wait_until_whole()
        finally:
            on("outsider", "touch enough")
    assert knock.returncode == 0


@pytest.mark.parametrize(("host", "signal"), [("laptop", "KILL"), ("server", "TERM"), ("head", "TERM")])
def test_a_raylet_that_is_killed_or_ends_cleanly_is_replaced(host, signal):
    raylet = on(host, "pgrep -x raylet")
    on(host, f"sudo kill -{signal} {raylet}")
    wait_until(lambda: raylet not in try_on(host, "pgrep -x raylet").text.split(), "the raylet to end")
    wait_until_whole()


def test_tailscaled_restarts_everywhere():
    for host in HOSTS:
        on(host, "sudo systemctl restart tailscaled")
    wait_until_whole()


@pytest.mark.parametrize(("fault", "host"), [(machines.suspended, "laptop"), (machines.unplugged, "head")])
def test_a_sleep_or_a_partition_outlasts_rays_timeouts(fault, host):
    raylet = on("laptop", "pgrep -x raylet")
    with fault(host):
        time.sleep(PAST_RAYS_TIMEOUTS)
    wait_until_whole()
    assert on("laptop", "pgrep -x raylet") != raylet


def test_our_table_comes_back_after_the_hosts_rules_are_loaded_by_hand():
    def is_closed():
        return open_ports("outsider", MACHINES["server"].address, {22, *ray_listeners("server")}) == {22}

    guard = "meshfleet-firewall-guard"
    on("server", f"sudo systemctl stop {guard}; sudo nft -f /etc/nftables.conf")
    assert not is_closed()
    on("server", f"sudo systemctl start {guard}")
    for command in ("true", "nft -f /etc/nftables.conf", "nft delete table inet meshfleet"):
        on("server", f"sudo {command}")
        wait_until(is_closed, "the table", 10)
    # The flush took Tailscale's rules too.
    on("server", "sudo systemctl restart tailscaled")
    wait_until_whole()


def test_old_sessions_and_logs_stay_within_the_limit():
    script = f"""cd {TEMP}
        for day in 1 2 3; do
            mkdir session_2020-01-0$day; fallocate -l 400M session_2020-01-0$day/log
            touch -d 2020-01-0$day session_2020-01-0$day
        done
        fallocate -l 400M session_latest/logs/worker-ended.out; touch -d 2019-01-01 session_latest/logs/*"""
    on("server", "sudo -u meshfleet-ray sh -e", script.encode())
    wait_until(lambda: "2020-01-01" not in on("server", f"ls {TEMP}"), "the oldest session to go")
    assert on("server", f"cd {TEMP}; ls -d session_2020*").split() == [
        "session_2020-01-02",
        "session_2020-01-03",
    ]
    logs = on("server", f"ls {TEMP}/session_latest/logs").split()
    assert "worker-ended.out" not in logs
    assert [name for name in logs if name.startswith("raylet")]
    try_every_host().succeeded()


def test_nothing_was_left_for_ansible_to_do():
    assert not fleet.play("site").succeeded().changed
