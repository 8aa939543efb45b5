"""Ray on LAN addresses, where the hosts' own firewalls stand in the way."""

import json
import re

from tests.integration.ray_steps import ray_listeners, ray_pid, run_twenty_actors
from tests.integration.steps import Fleet, apt_install, on, open_ports, put, saved
from tests.lab import machines
from tests.lab.layout import MACHINES
from tests.lab.shell import wait_until

fleet = Fleet("lan")
HEAD, SERVER = MACHINES["head"].address, MACHINES["server"].address


def test_nodes_use_their_lan_addresses_and_the_dashboard_loopback():
    fleet.play("status").succeeded().says("http://127.0.0.1:8265")
    assert {host: node["address"] for host, node in saved("status", "ray")[0].items()} == {
        "head": HEAD,
        "server": SERVER,
    }
    run_twenty_actors("server")
    assert open_ports("outsider", HEAD, {22, *ray_listeners("head")}) == {22}
    assert open_ports("server", HEAD, [6379, 8265]) == {6379}
    assert machines.destinations("head") == {SERVER}


def test_an_address_that_others_cannot_reach_is_refused_before_ray_changes():
    on("server", "sudo ip address add 10.78.0.13/24 dev eth0")
    refused = fleet.play("site", more={"all": {"hosts": {"server": {"ray_node_address": "10.78.0.13"}}}})
    assert not refused.failed("server: Ray's ports at 10.78.0.13 cannot be reached from head").changed
    refused = fleet.play("site", more={"all": {"hosts": {"server": {"ray_node_address": "127.0.1.1"}}}})
    assert not refused.failed("matches 0 of these").changed


def test_an_interpreter_that_the_service_cannot_run_is_refused():
    on("server", "chmod 700 .; cp /usr/bin/python3.11 python")
    more = {"all": {"hosts": {"server": {"ray_python": "/home/pat/python"}}}}
    fleet.play("site", more=more).failed("meshfleet-ray cannot run /home/pat/python")


def test_the_printed_commands_open_ufw_and_firewalld():
    apt_install("head", "ufw")
    on("head", "sudo ufw allow 22/tcp && sudo ufw --force enable")
    apt_install("server", "firewalld netbase")
    on("server", "sudo systemctl start firewalld && sudo firewall-cmd --list-all")
    refused = fleet.play("site").failed("ufw is on there", "firewalld is on there")
    assert not refused.changed
    for host, firewall in (("head", "ufw"), ("server", "firewalld")):
        on(host, re.search(rf"{firewall} is on there. Run on that host: (.*)", refused.text)[1])
    fleet.play("site").succeeded()
    fleet.play("verify").succeeded()


def test_the_cluster_is_whole_again_after_both_reboot():
    machines.reboot(["head", "server"])
    wait_until(lambda: fleet.play("verify").status == 0, "the cluster to be whole", 240)
    assert not fleet.play("site").succeeded().changed


def test_a_node_on_the_fabric_gets_its_environment_and_no_other_restarts():
    head = ray_pid("head")
    plan = {"version": 1, "env": {"NCCL_IB_HCA": "rocep1s0f0", "NCCL_ALGO": "Ring"}}
    put("server", "/var/lib/meshfleet/roce/plan.json", json.dumps(plan))
    more = {"all": {"hosts": {"server": {"ray_environment": {"NCCL_ALGO": "Tree"}}}}}
    assert fleet.play("site", more=more).succeeded().changed == {"server"}
    script = """
import os, ray
task = ray.remote(lambda: (os.environ["NCCL_IB_HCA"], os.environ["NCCL_ALGO"]))
print(*ray.get(task.options(label_selector={"meshfleet/host": "server"}).remote()))
"""
    assert "rocep1s0f0 Tree" in on("head", "meshfleet-run python -", script.encode())
    assert on("server", "systemctl show --value --property=LimitMEMLOCK meshfleet-ray") == "infinity"
    assert ray_pid("head") == head
