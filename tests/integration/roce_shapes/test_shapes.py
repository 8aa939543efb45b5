"""Fabrics without relays. They need no ConnectX card, so roce_mesh_offload keeps its default."""

from tests.integration.spark_steps import environment, leftovers, proven_paths, stored_plan, wait_until_ready
from tests.integration.steps import Fleet, on, put, try_on
from tests.lab import cables, sparks
from tests.lab.shell import wait_until

fleet = Fleet("roce_shapes")
PAIR, THREE = ["spark1", "spark2"], ["spark1", "spark2", "spark3"]
SWITCH = "spark1:0-spark2:1-spark3:0"
NO_JUMBO_FRAMES = "has MTU 9000, and the switch's MTU is lower: frames of 1500 bytes pass"
# Some hosts turn one interface off whenever another connects.
CUTS_THE_HOST_OFF = """#!/bin/sh
case "$CONNECTION_ID $2" in
    "netplan-enp1s0f0np0 up") iptables -I INPUT -i enP7s7 -j DROP ;;
    "netplan-enp1s0f0np0 down") iptables -F INPUT ;;
esac
"""


def play(playbook, hosts, *options, **variables):
    more = {"roce_ring": {"hosts": dict.fromkeys(hosts)}}
    return fleet.play(playbook, *options, more=more, **{"roce_mesh_offload": True, **variables})


def prove_now_and_after_a_reboot(hosts, paths):
    play("verify", hosts).succeeded()
    assert len(proven_paths()) == paths
    assert not play("site", hosts).succeeded().changed
    sparks.reboot(hosts)
    wait_until_ready(*hosts)
    play("verify", hosts).succeeded()
    assert len(proven_paths()) == paths


def test_a_host_undoes_a_change_that_cuts_it_off():
    sparks.create(PAIR)
    cables.lay(["spark1:0-spark2:1"])
    script = "/etc/NetworkManager/dispatcher.d/exclusive"
    put("spark1", script, CUTS_THE_HOST_OFF, "755")
    quick = {"roce_mesh_undo_timeout": 90, "ansible_timeout": 10}
    play("site", PAIR, **quick).failed("UNREACHABLE")
    wait_until(lambda: try_on("spark1", "true").status == 0, "spark1 to come back", 400)
    on("spark1", f"sudo rm {script}")
    # spark2 may have been reached again, and then rightly keeps its addresses.
    wait_until(lambda: not on("spark1", "ls /var/lib/meshfleet/roce"), "the undo to end")
    assert "10.222." not in on("spark1", "ip address")
    assert on("spark1", "ls /etc/netplan") == "00-lab.yaml"


def test_a_pair_with_one_cable():
    play("site", PAIR).succeeded().says("RoCE pair: spark1, spark2")
    assert environment("spark1")["NCCL_IB_HCA"] == "rocep1s0f0,roceP2p1s0f0"
    assert environment("spark2")["NCCL_IB_HCA"] == "rocep1s0f1,roceP2p1s0f1"
    assert "NCCL_SWITCHLESS_RING_ONLY" not in environment("spark1")
    prove_now_and_after_a_reboot(PAIR, 2)


def test_both_halves_of_a_port_hear_its_cable():
    received = "cat /sys/class/net/enP2p1s0f1np1/statistics/rx_packets"
    before = int(on("spark2", received))
    subnet = stored_plan("spark1")["ports"]["enp1s0f0np0"]["ipv4"].rpartition(".")[0]
    on("spark1", f"sudo busybox arping -c 3 -I enp1s0f0np0 {subnet}.99 || true")
    assert int(on("spark2", received)) >= before + 3


def test_a_second_cable_keeps_the_users_half_and_gets_the_other_set_up():
    first = stored_plan("spark2")["ports"]
    cables.lay(["spark1:0-spark2:1", "spark1:1-spark2:0"])
    on(
        "spark1",
        "sudo nmcli connection add type ethernet ifname enp1s0f1np1 ip4 192.168.7.1/30 "
        "mtu 9000 ipv6.method disabled",
    )
    on(
        "spark2",
        "sudo ip link set enp1s0f0np0 up mtu 9000; sudo ip address add 192.168.7.2/30 dev enp1s0f0np0",
    )
    on("spark2", "sudo ip route add 198.51.100.0/24 via 192.168.7.1")
    wait_until(lambda: "192.168.7.1" in on("spark1", "ip address"), "the user's address")
    play("site", PAIR).succeeded()
    ports = stored_plan("spark2")["ports"]
    assert first.items() < ports.items()
    assert (ports["enp1s0f0np0"]["ipv4"], ports["enP2p1s0f0np0"]["ipv4"]) == (
        "192.168.7.2/30",
        "10.222.2.2/24",
    )
    assert "192.168.7" not in on("spark1", "sudo cat /etc/netplan/70-*")
    assert on("spark2", "ip route show 198.51.100.0/24")
    play("verify", PAIR).succeeded()
    assert len(proven_paths()) == 4


def test_the_port_that_ansible_comes_through_is_not_changed():
    # Through spark1 and over the cable. Removal would take that address away.
    address = stored_plan("spark2")["ports"]["enp1s0f1np1"]["ipv4"].partition("/")[0]
    hosts = {"spark1": None, "spark2": {"ansible_host": address, "ansible_ssh_extra_args": "-J spark1"}}
    refused = fleet.play("teardown", more={"roce_ring": {"hosts": hosts}})
    refused.failed(
        "spark2: Will not change the address of enp1s0f1np1: an SSH connection", "spark1: Will not"
    )
    assert not refused.changed
    wait_until(lambda: address not in on("spark1", "ss -Htn state established"), "the session to close", 180)


def test_removal_leaves_the_users_addresses_and_route():
    play("teardown", PAIR).succeeded()
    assert on("spark2", "ip route show 198.51.100.0/24")
    for host in PAIR:
        left = leftovers(host).splitlines()
        assert [line for line in left if "192.168.7." not in line] == ["mtu 9000"]
        assert "192.168.7." in on(host, "ip -4 address")


def test_a_ring_of_three():
    sparks.create(THREE)
    cables.lay(["spark1:0-spark3:0", "spark3:1-spark2:1", "spark2:0-spark1:1"])
    play("site", THREE).succeeded().says("RoCE ring: spark1 - spark3 - spark2 - spark1")
    assert environment("spark3")["NCCL_IB_SUBNET_AWARE_ROUTING"] == "1"
    assert not stored_plan("spark3")["rules"]
    prove_now_and_after_a_reboot(THREE, 6)


def test_the_same_hosts_recabled_to_a_switch_without_jumbo_frames():
    cables.lay([SWITCH])
    cables.set_mtu(SWITCH, 1500)
    play("site", THREE).failed(NO_JUMBO_FRAMES, "roce_mesh_mtu: 1500")
    play("site", THREE, roce_mesh_mtu=1500).succeeded()
    play("verify", THREE).succeeded()


def test_the_switch_with_jumbo_frames():
    cables.set_mtu(SWITCH, 9000)
    play("site", THREE).succeeded().says("RoCE switch: spark1, spark2, spark3")
    assert "NCCL_IB_SUBNET_AWARE_ROUTING" not in environment("spark2")
    play("verify", THREE).succeeded()
    assert len(proven_paths()) == 4


def test_verify_names_the_port_of_the_switch_that_has_lost_its_mtu():
    cables.set_mtu("spark3:0", 1500)
    failed = play("verify", THREE, roce_mesh_verify_timeout=10).failed(
        f"spark3: enp1s0f0np0 {NO_JUMBO_FRAMES}"
    )
    assert "Reseat" not in failed.text
