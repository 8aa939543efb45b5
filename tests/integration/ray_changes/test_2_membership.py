"""A bare GPU host joins without showing a secret, leaves again, and the fleet is torn down."""

import contextlib
import os
import threading
from pathlib import Path

from tests.integration.ray_steps import HOSTS, ray_pid, wait_until_whole
from tests.integration.steps import Fleet, asleep, leftovers, on, put, saved, tailnet_address, try_on
from tests.lab import machines
from tests.lab.shell import wait_until

fleet = Fleet("ray")
# Stand-ins for hardware that the lab lacks: the tool's answer, and a device that only a group can open.
NVIDIA_SMI = "#!/bin/sh\necho 'NVIDIA GeForce RTX 4070, 12282'\n"
OPEN_GPU = """
import ray
ray.init()
on_gpu = ray.remote(num_gpus=1, label_selector={"meshfleet/accelerator": "nvidia"})
opened = on_gpu(lambda: open("/dev/nvidia0", "w").name)
print(ray.get(opened.remote()))
"""
BUSY = """
import os, time, ray
def wait():
    open("/var/tmp/started", "w")
    while not os.path.exists("/var/tmp/gate"): time.sleep(0.1)
    return "task ended well"
task = ray.remote(max_retries=0, label_selector={"meshfleet/host": "outsider"})(wait)
print(ray.get(task.remote()), flush=True)
time.sleep(3600)
"""
SPREAD = """
import socket, time, ray
where = ray.remote(scheduling_strategy="SPREAD")(lambda: time.sleep(0.3) or socket.gethostname())
print(*ray.get([where.remote() for _ in range(24)]))
"""


def with_newcomer(**variables):
    secrets = {
        "ray_pip_packages": ["tabulate"],
        "ray_pip_index_url": "http://pat:index-password@mirror.lab/pip/extra",
        "ray_environment": {"HF_TOKEN": "environment-secret", "PYTHONPATH": "/srv/frameworks"},
    }
    return {"ray_workers": {"hosts": {"outsider": {**secrets, **variables}}}}


@contextlib.contextmanager
def watching_processes():
    """Collect the command line of every process in the lab, the hosts' included."""
    seen, done = set(), threading.Event()

    def watch():
        while not done.wait(0.02):
            for file in Path("/proc").glob("[0-9]*/cmdline"):
                with contextlib.suppress(OSError):
                    seen.add(file.read_bytes().decode(errors="replace"))

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        yield seen
    finally:
        done.set()
        watcher.join()


def test_check_mode_changes_nothing_on_a_bare_host():
    machines.create(["outsider"])
    put("outsider", "/usr/bin/nvidia-smi", NVIDIA_SMI, "755")
    on(
        "outsider",
        "sudo groupadd gpus && sudo mknod -m 660 /dev/nvidia0 c 1 3 && sudo chgrp gpus /dev/nvidia0",
    )
    checked = fleet.play("site", "--check", "--diff", more=with_newcomer()).succeeded()
    checked.says("package tailscale", "--num-gpus=1", "User=meshfleet-ray")
    assert leftovers("outsider") == []


def test_a_new_worker_shows_no_secret_and_restarts_no_other():
    before = [ray_pid(host) for host in HOSTS]
    with watching_processes() as command_lines:
        joined = fleet.play("site", "-vvv", "--diff", more=with_newcomer()).succeeded()
    assert [ray_pid(host) for host in HOSTS] == before
    assert any("--auth-key=file:" in line for line in command_lines)

    token = on("head", "cat /var/lib/meshfleet/ray/token")
    journal = on("outsider", "sudo journalctl")
    readable = "sudo -u nobody grep -rlsF -f - /etc /var /tmp /usr/local /opt --exclude='*.so'; true"
    secrets = [token, os.environ["LAB_AUTH_KEY"], "index-password", "environment-secret"]
    for secret in secrets:
        assert secret not in joined.text
        assert secret not in journal
        assert not [line for line in command_lines if secret in line]
    assert on("outsider", readable, "\n".join(secrets).encode()) == ""


def test_the_service_user_opens_the_gpu_and_verify_does_not_pretend():
    try_on("head", "meshfleet-run python -", OPEN_GPU.encode()).succeeded().says("/dev/nvidia0")
    fleet.play("verify", more=with_newcomer()).succeeded()
    assert saved("verify", "ray_proof")[0]["outsider"]["gpus"] == [
        "not proven: neither torch nor cupy is installed"
    ]

    put("outsider", "/srv/frameworks/torch.py", "raise RuntimeError('no kernel image for this GPU')\n")
    fleet.play("verify", more=with_newcomer()).failed("outsider: A GPU failed", "no kernel image")


def test_a_leaving_worker_finishes_its_work_and_takes_no_more():
    leaving = with_newcomer(ray_state="absent")
    put("head", "/home/pat/busy.py", BUSY)
    on("head", "sudo systemd-run --uid=pat --unit=busy /usr/local/bin/meshfleet-run /home/pat/busy.py")
    wait_until(lambda: try_on("outsider", "ls /var/tmp/started").status == 0, "the task")
    fleet.play("site", more=leaving, ray_idle_timeout=3).failed("(busy.py)", "It takes no new work")
    try_on("outsider", "meshfleet-run ray status").failed("is leaving the cluster")
    assert "outsider" not in on("head", "meshfleet-run python - 2>/dev/null", SPREAD.encode())

    on("outsider", "touch /var/tmp/gate")
    wait_until(lambda: "task ended well" in on("head", "sudo journalctl -u busy"), "the task's result")
    wait_until(
        lambda: "is drained" in on("outsider", "sudo journalctl -u meshfleet-ray"), "the node to leave"
    )
    wait_until_whole()

    # The user thinks again, and then once more. The job, which now uses other nodes, holds up neither.
    fleet.play("site", more=with_newcomer()).succeeded().says("outsider alive")
    fleet.play("site", more=leaving).succeeded()
    try_on("outsider", "id meshfleet-ray").failed()
    assert on("head", "systemctl is-active busy; sudo systemctl stop busy") == "active"


def test_a_worker_that_slept_through_a_change_of_members_is_named():
    fleet.play("site", more={**with_newcomer(), **asleep("laptop")}).failed("outsider alive")
    fleet.play("status", more=with_newcomer()).succeeded().says("laptop: Its firewall has missed a change")
    assert fleet.play("site", more=with_newcomer()).succeeded().changed == {"laptop"}


def test_only_absent_takes_a_member_out_of_the_firewalls():
    address, chain = tailnet_address("outsider"), "sudo nft list chain inet meshfleet ray"
    assert not fleet.play("site", "--limit=head,server").succeeded().changed
    assert address in on("head", chain)

    fleet.play("site", more=with_newcomer(ray_state="absent", tailscale_state="absent")).succeeded()
    assert not [host for host in HOSTS if address in on(host, chain)]
    assert leftovers("outsider") == []


def test_a_teardown_that_cannot_ask_the_head_changes_no_worker():
    assert not fleet.play("teardown", "--tags=ray", more=asleep("head")).failed("UNREACHABLE").changed


def test_teardown_removes_what_is_ours_and_keeps_what_tasks_wrote():
    on("head", "meshfleet-run ray job submit -- sh -c 'umask 077; echo 42 > result.txt'")
    assert fleet.play("teardown", "--check", "--diff").succeeded().changed == set(HOSTS)
    fleet.play("teardown").succeeded().says("Kept /var/lib/meshfleet/ray/work")
    assert leftovers("laptop") == leftovers("server") == []
    assert leftovers("head") == ["/var/lib/meshfleet"]
    assert on("head", "cd /var/lib/meshfleet/ray; ls; cat work/*").split() == ["work", "42"]
    assert not fleet.play("teardown").succeeded().changed
