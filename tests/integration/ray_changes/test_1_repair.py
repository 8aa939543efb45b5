"""Drift is shown and repaired, faults are named, and running work is safe."""

from tests.integration.ray_steps import HOSTS, ray_listeners, ray_pid, start_keeper, try_every_host
from tests.integration.steps import Fleet, asleep, on, open_ports, saved, tailnet_address, try_on
from tests.lab import machines
from tests.lab.layout import MACHINES
from tests.lab.shell import wait_until

fleet = Fleet("ray")


def test_check_mode_shows_drift_and_a_run_repairs_it():
    on("head", "sudo nft insert rule inet meshfleet ray tcp dport 6379 accept")
    on("head", "sudo chmod o+r /var/lib/meshfleet/ray/token")
    on("laptop", "sudo sed -i s/^Restart=always/Restart=no/ /etc/systemd/system/meshfleet-ray.service")
    on("server", "sudo systemctl disable --now meshfleet-ray")
    head = ray_pid("head")

    checked = fleet.play("site", "--check", "--diff").succeeded()
    checked.says("- tcp dport 6379 accept", "-mode 0644", "-Restart=no +Restart=always", "-stopped +started")
    assert checked.changed == {"head", "laptop", "server"}
    assert ray_pid("server") == "0"

    fleet.play("status").succeeded().says("server: It is missing")
    fleet.play("verify").failed("server: It is missing from the cluster: it does no work")

    fleet.play("site").succeeded()
    assert ray_pid("head") == head
    assert not fleet.play("site", "--check").succeeded().changed


def test_a_host_that_does_not_answer_is_named_and_keeps_its_place():
    on("server", "sudo systemctl stop meshfleet-ray")
    converged = fleet.play("site", more=asleep("laptop")).failed("server alive", "Not converged: laptop (")
    assert (converged.status, converged.changed) == (4, {"server"})
    assert tailnet_address("laptop") in on("server", "sudo nft list chain inet meshfleet ray")
    fleet.play("status", more=asleep("head")).succeeded().says("head: It did not answer", "laptop Running")
    fleet.play("verify", more=asleep("head")).failed("head: It did not answer")
    fleet.play("site", "--limit=server", more=asleep("head")).failed("head: The head did not answer")


def test_a_limit_to_any_one_host_repairs_it_and_drops_no_other():
    on("server", "sudo systemctl stop meshfleet-ray")
    for host in HOSTS:
        assert fleet.play("site", f"--limit={host}").succeeded().changed == {host} & {"server"}
    try_every_host().succeeded()


def test_a_port_in_use_is_refused_before_ray_changes():
    on("server", "sudo systemd-run --unit=squatter python3 -m http.server 21005")
    wait_until(lambda: open_ports("server", "127.0.0.1", [21005]), "the squatter")
    refused = fleet.play("site", ray_port_base=21000)
    assert not refused.failed("server: Another program listens on port 21005", "ray_port_base").changed
    on("server", "sudo systemctl stop squatter")


def test_running_work_holds_up_a_restart_and_a_teardown():
    start_keeper("head", label_selector={"meshfleet/host": "server"}, num_cpus=1)
    before, resized = ray_pid("server"), {"all": {"hosts": {"server": {"ray_num_cpus": 2}}}}
    fleet.play("site", more=resized, ray_idle_timeout=2).failed("actor keeper (Keeper)", "ray_interrupt_work")
    assert not fleet.play("teardown", ray_idle_timeout=0).failed("actor keeper").changed
    assert ray_pid("server") == before

    def free_cpus():
        fleet.play("status", "--tags=ray").succeeded()
        return saved("status", "ray")[0]["server"]["free"]["cpus"]

    assert free_cpus() == 0
    on("head", "meshfleet-run ray job submit --no-wait --submission-id=nap -- sleep 600")
    fleet.play("teardown", ray_idle_timeout=0).failed("job nap (sleep)")

    assert fleet.play("site", ray_max_actors=32, ray_interrupt_work=True).succeeded().changed
    assert ray_pid("server") != before
    assert not fleet.play("site", ray_max_actors=32).succeeded().changed
    fleet.play("site").succeeded()


def test_a_rebooted_worker_waits_for_its_address_and_comes_back_closed():
    on("server", "sudo systemctl disable tailscaled")
    machines.reboot(["server"])
    log = "sudo journalctl -b -u meshfleet-ray"
    wait_until(lambda: "Waiting for this host to have the address" in try_on("server", log).text, "the node")
    on("server", "sudo systemctl enable --now tailscaled")
    wait_until(lambda: 20400 in ray_listeners("server"), "the raylet")
    assert open_ports("outsider", MACHINES["server"].address, {22, *ray_listeners("server")}) == {22}
    wait_until(lambda: fleet.play("verify").status == 0, "the cluster to be whole")
