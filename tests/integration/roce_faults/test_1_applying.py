"""The ring is spark1 - spark3 - spark4 - spark2, so spark1 and spark4 are opposite."""

from tests.integration.spark_steps import (
    FOREIGN_RULE,
    forwarding,
    leftovers,
    pingpong_to_the_opposite_host,
    run_stage,
    start_rdma_job,
    stored_plan,
)
from tests.integration.steps import Fleet, on, put, saved_report
from tests.lab.layout import SPARKS

fleet = Fleet("roce_faults")
# spark3 relays between spark1 and spark4.
RULE = "dev enp1s0f0np0 ingress protocol 0x88b5 pref 49152 handle 49152 flower"


def test_check_mode_and_a_refused_hardware_mode_leave_the_hosts_bare():
    assert fleet.play("site", "--check").succeeded().says("spark2, spark3 are off").changed
    put(
        "spark2",
        "/etc/netplan/99-nvidia-sync-cluster.yaml",
        "network:\n  ethernets:\n    enp1s0f0np0: {}\n",
        "600",
    )
    refused = fleet.play("site", roce_mesh_offload=True)
    refused.failed(
        "spark1: enp1s0f0np0 is not a ConnectX port",
        "set roce_mesh_offload: false",
        "spark2: enp1s0f0np0 is also configured by /etc/netplan/99-nvidia-sync-cluster.yaml",
    )
    on("spark2", "sudo rm /etc/netplan/99-nvidia-sync-cluster.yaml")
    assert not refused.changed
    for host in SPARKS:
        assert leftovers(host) == ""
    assert on("spark3", "cat /sys/class/net/enp1s0f0np0/operstate") == "down"


def test_a_foreign_rule_and_route_survive_the_first_run():
    for host in SPARKS:
        on(host, "sudo tc qdisc add dev enp1s0f0np0 clsact")
        on(host, f"sudo tc filter add {FOREIGN_RULE}")
        on(host, "sudo ip route add 10.222.0.0/23 via 10.77.0.1")
    assert fleet.play("site").succeeded().changed == set(SPARKS)
    for host in SPARKS:
        held = "\n".join(forwarding(host))
        assert "dst_ip 192.0.2.9" in held
        assert "10.222.0.0/23 via 10.77.0.1" in held
        assert not [
            p for p in stored_plan(host)["ports"].values() if p["ipv4"][:9] in ("10.222.0.", "10.222.1.")
        ]
    pingpong_to_the_opposite_host("spark1", "spark4")
    pingpong_to_the_opposite_host("spark2", "spark3")


def test_verify_names_the_relay_whose_rule_was_deleted():
    on("spark3", f"sudo tc filter delete {RULE}")
    fleet.play("verify").failed("The relay spark3 does not pass RDMA traffic", "rule 49152 is missing")
    report = saved_report("verify", "roce_proof")
    assert {problem["host"] for problem in report["problems"]} == {"spark3"}
    assert [item["relay"] for item in report["items"] if item["error"]] == ["spark3"]


def test_a_wrong_rule_and_a_moved_gid_wait_for_running_work_and_are_then_repaired():
    # Otherwise the keepers would repair both first.
    for host in ("spark2", "spark3"):
        on(host, "sudo systemctl stop meshfleet-roce")
    on("spark3", f"sudo tc filter add {RULE} src_mac 02:00:00:00:00:01 action drop")
    ipv4 = stored_plan("spark2")["ports"]["enp1s0f0np0"]["ipv4"]
    script = f"""
        port='dev enp1s0f0np0'
        ip address delete {ipv4} $port; sleep 1
        ip address add fd00::1/64 $port nodad; ip address add fd00::2/64 $port nodad; sleep 1
        ip address add {ipv4} $port; sleep 1
        ip address delete fd00::1/64 $port; ip address delete fd00::2/64 $port
        ip route add 198.51.100.0/24 $port src {ipv4[:-3]}
    """
    on("spark2", "sudo sh -e", script.encode())
    start_rdma_job("spark2", "rocep1s0f0")
    on("spark1", "sudo iptables -N DOCKER-USER; sudo iptables -A FORWARD -j DOCKER-USER")
    on("spark1", "sudo iptables -P FORWARD DROP")
    fleet.play("status").succeeded().says(
        "spark2: The GID of enp1s0f0np0 is at index 3",
        "spark3: The relay rule 49152 on enp1s0f0np0 is `",
        "Docker's FORWARD policy on spark1",
    )

    refused = fleet.play("site").failed(
        "spark2: Will not repair the GID of enp1s0f0np0: RDMA is in use by ibv_rc_pingpong",
        "spark3: Will not replace the relay rule 49152 on enp1s0f0np0: RDMA is in use by spark2's",
    )
    assert not refused.changed
    on("spark2", "systemctl is-active job && sudo systemctl stop job")
    assert fleet.play("site").succeeded().changed == {"spark2", "spark3"}
    assert "ffff" in on("spark2", "cat /sys/class/infiniband/rocep1s0f0/ports/1/gids/1")
    assert on("spark2", "ip route show 198.51.100.0/24")
    on("spark2", "sudo ip route delete 198.51.100.0/24")
    pingpong_to_the_opposite_host("spark1", "spark4")


def test_a_rule_that_the_card_refuses_takes_the_whole_apply_back():
    before, plan = forwarding("spark3"), stored_plan("spark3")
    rules = [[*rule[:13], "skip_sw", *rule[13:]] if "ingress" in rule else rule for rule in plan["rules"]]
    more = [*plan["routes"][0][:3], "198.51.100.7/32", *plan["routes"][0][4:]]
    failed = run_stage("spark3", "relay", rules=rules, routes=[*plan["routes"], more])
    failed.failed("Could not change the relay rule", "not supported", "roce_mesh_offload: false")
    assert (forwarding("spark3"), stored_plan("spark3")) == (before, plan)


def test_a_foreign_rule_or_route_in_our_place_is_refused_by_name():
    plan = stored_plan("spark3")
    rule = [*plan["rules"][0][:9], "7", "handle", "7", *plan["rules"][0][12:]]
    rule[4] = "enp1s0f0np0"
    on("spark3", "sudo ip route add 198.51.100.7 via 10.77.0.1")
    before = forwarding("spark3")
    route = [*plan["routes"][0][:3], "198.51.100.7/32", *plan["routes"][0][4:]]
    run_stage("spark3", "relay", rules=[*plan["rules"], rule], routes=[*plan["routes"], route]).failed(
        "The route to 198.51.100.7/32 conflicts with one that meshfleet did not make",
        "198.51.100.7/32 via 10.77.0.1",
        "The relay rule 7 on enp1s0f0np0 conflicts",
        "dst_ip 192.0.2.9 action drop",
    )
    assert forwarding("spark3") == before
