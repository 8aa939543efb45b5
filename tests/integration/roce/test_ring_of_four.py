"""After one site.yml on four hosts with bare ports, cabled out of rank order and with spark3 reversed."""

import json
import re

from tests.integration.spark_steps import DEVICES, environment, forwarding, proven_paths
from tests.integration.steps import OUTPUT, Fleet, on
from tests.lab.layout import SPARKS

fleet = Fleet("roce")


def test_each_host_keeps_its_addresses_through_its_own_network_manager():
    files = {
        "spark1": "/etc/netplan/70-meshfleet-roce.yaml",
        "spark2": "/etc/netplan/70-meshfleet-roce.yaml",
        "spark3": "/etc/systemd/network/10-meshfleet-*",
        "spark4": "/etc/NetworkManager/system-connections/meshfleet-*",
    }
    for host, pattern in files.items():
        live = re.findall(r"10\.222\.\d+\.\d+/24", on(host, "ip -4 -brief address"))
        assert len(live) == 4
        assert set(live) == set(re.findall(r"10\.222\.\d+\.\d+/24", on(host, f"sudo sh -c 'cat {pattern}'")))


def test_rdma_crosses_every_direct_and_relayed_path_with_ip_forwarding_off():
    for host in SPARKS:
        assert on(host, "cat /proc/sys/net/ipv4/conf/*/forwarding | sort -u") == "0"
    fleet.play("verify").succeeded().says("spark1 spark3 spark2 spark4 spark1 -")
    paths = proven_paths()
    relayed = [path for path in paths if path["relay"]]
    assert len(paths) == 12
    assert sorted(path["relay"] for path in relayed) == list(SPARKS)
    assert all(count > 100 for path in relayed for count in path["relayed_packets"])
    assert not on("spark4", "systemctl list-units --no-legend 'meshfleet-roce-proof*'")


def test_a_second_run_changes_nothing_in_at_most_five_calls_per_host():
    second = fleet.play("site", "-vvv").succeeded().says("spark1 - spark3 - spark4 - spark2 - spark1")
    assert not second.says("not the inventory's order: 0 spark1, 1 spark3, 2 spark4, 3 spark2").changed
    for host in SPARKS:
        assert 0 < len(re.findall(rf"^<{host}> SSH: EXEC ", second.text, re.MULTILINE)) <= 5


def test_a_shell_and_systemd_load_the_same_environment():
    variables = environment("spark3")
    assert variables["NCCL_IB_HCA"] == ",".join(DEVICES.values())
    assert (variables["NCCL_IB_GID_INDEX"], variables["NCCL_SOCKET_IFNAME"]) == ("1", "enP7s7")
    assert variables["B12X_ROCE_PEER_HCA_MAPS"].count(";") == 3
    unit = on("spark3", "sudo systemd-run --quiet --pipe -p EnvironmentFile=/etc/meshfleet/roce.env env")
    assert {f"{name}={value}" for name, value in variables.items()} <= set(unit.splitlines())


def test_ranks_follow_the_cables():
    variables = [environment(host) for host in ("spark1", "spark3", "spark4", "spark2")]
    assert [own["MESHFLEET_RANK"] for own in variables] == ["0", "1", "2", "3"]
    # Rank 0 reaches rank 1 through its port 0, rank 3 through its port 1, and rank 2 through both.
    assert variables[0]["B12X_ROCE_PEER_HCA_MAPS"].startswith("1=0/2,2=0/3,3=1/3;")


def test_mesh_plan_needs_no_root_and_its_scripts_make_what_the_role_made():
    planned = fleet.play("mesh_plan", ansible_become_exe="false").succeeded()
    assert not planned.changed
    ranks = json.loads((OUTPUT / "fabric.json").read_text())["ranks"]
    assert [rank["ssh_alias"] for rank in ranks] == ["spark1", "spark3", "spark4", "spark2"]
    line = (OUTPUT / "env.txt").read_text().split()
    assert {f"{name}={value}" for name, value in environment("spark1").items()} > set(line)

    on("spark3", "sudo systemctl stop meshfleet-roce")
    by_the_role = forwarding("spark3")
    on("spark3", "sudo sh -e", (OUTPUT / "hosts/spark3/down.sh").read_bytes())
    assert not [line for line in forwarding("spark3") if re.search("flower|clsact|via 10.222", line)]
    on("spark3", "sudo sh", (OUTPUT / "hosts/spark3/up.sh").read_bytes())
    assert forwarding("spark3") == by_the_role
