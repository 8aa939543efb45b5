"""The mesh comes back without Ansible."""

from tests.integration.spark_steps import pingpong_to_the_opposite_host, proven_paths, wait_until_ready
from tests.integration.steps import Fleet, on, put, saved_report, try_on
from tests.lab import cables, sparks, storage
from tests.lab.layout import GATEWAY, SPARKS
from tests.lab.shell import wait_until
from tests.servers import webhook_receiver

fleet = Fleet("roce_faults")
CABLE = "spark4:0-spark2:1"
MODEL = """\
[Unit]
Requires=meshfleet-roce-ready.service
After=meshfleet-roce-ready.service
[Service]
ExecStart=sleep infinity
"""


def test_a_cut_cable_is_named_by_both_ends_and_holds_a_model_service_back():
    cables.cut(CABLE)
    # By then NetworkManager has taken the address away.
    wait_until(lambda: not on("spark4", "ip -4 -brief address show enp1s0f0np0"), "spark4 to notice")
    put("spark4", "/etc/systemd/system/model.service", MODEL)
    on("spark4", "sudo systemctl start --no-block model")
    fleet.play("status").succeeded().says("spark2 enp1s0f1np1 - spark4 enp1s0f0np0 down")
    problems = saved_report("status", "roce")["problems"]
    assert [problem["cause"] for problem in problems] == [
        "The cable between spark2 port 1 and spark4 port 0 has no link."
    ]
    assert try_on("spark4", "systemctl is-active model").text.strip() == "inactive"

    cables.mend(CABLE)
    wait_until(lambda: try_on("spark4", "systemctl is-active model").status == 0, "the model to start")
    wait_until_ready("spark2")
    pingpong_to_the_opposite_host("spark1", "spark4")


def test_a_cut_cable_is_told_once_for_both_ends():
    for host in ("spark2", "spark4"):
        # It has nftables, which closes the monitor's port.
        put(host, "/etc/apt/sources.list.d/storage.list", storage.APT_SOURCE)
    on_both_ends = ("site", "--tags=monitor", "--limit=spark2,spark4")
    with webhook_receiver(GATEWAY) as receiver:
        alerts = {"meshfleet_notify": receiver.url, "monitor_down_after": 20, "monitor_disk_percent": 100}
        fleet.play(*on_both_ends, **alerts).succeeded()
        cables.cut(CABLE)
        wait_until(lambda: receiver.events, "the alert")
        cables.mend(CABLE)
        wait_until(lambda: receiver.events[1:], "its end")
        fleet.play(*on_both_ends).succeeded()
    assert [event["message"] for event in receiver.events] == [
        f"The cable between spark2 port 1 and spark4 port 0 is {state}." for state in ("down", "up again")
    ]
    wait_until_ready("spark2", "spark4")


def test_the_mesh_returns_after_a_driver_reload():
    for host in ("spark1", "spark3"):
        before = on(host, "cat /sys/class/net/enp1s0f1np1/ifindex")
        script = """
            device=$(basename $(readlink /sys/class/net/enp1s0f1np1/device))
            echo $device > /sys/bus/virtio/drivers/virtio_net/unbind
            sleep 3
            echo $device > /sys/bus/virtio/drivers/virtio_net/bind
        """
        on(host, "sudo sh -e", script.encode())
        wait_until_ready(host)
        assert on(host, "cat /sys/class/net/enp1s0f1np1/ifindex") != before
    wait_until_ready(*SPARKS)
    pingpong_to_the_opposite_host("spark1", "spark4")
    pingpong_to_the_opposite_host("spark2", "spark3")


def test_one_rebooted_host_rejoins():
    sparks.reboot(["spark3"])
    wait_until_ready("spark3")
    pingpong_to_the_opposite_host("spark1", "spark4")


def test_verify_passes_after_all_four_reboot():
    sparks.reboot(list(SPARKS))
    wait_until_ready(*SPARKS)
    fleet.play("verify").succeeded()
    assert len(proven_paths()) == 12
