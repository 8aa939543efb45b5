"""A bare GPU host joins without showing a secret, leaves again, and the fleet is torn down."""

import contextlib
import os
import threading
from pathlib import Path

from tests.integration.steps import Fleet, on, put, ray_pid, saved, tailnet_address, try_on
from tests.lab import machines

fleet = Fleet("ray")
HOSTS = ["head", "laptop", "server"]
# Stand-ins for hardware that the lab lacks: the tool's answer, and a device that only a group can open.
NVIDIA_SMI = "#!/bin/sh\necho 'NVIDIA GeForce RTX 4070, 12282'\n"
OPEN_GPU = """
import ray
ray.init()
on_gpu = ray.remote(num_gpus=1, label_selector={"meshfleet/accelerator": "nvidia"})
opened = on_gpu(lambda: open("/dev/nvidia0", "w").name)
print(ray.get(opened.remote()))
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


def leftovers(host):
    places = "/etc /opt /usr/local /var/lib"
    return on(
        host,
        f"sudo find {places} -name '*meshfleet*' -o -name 'tailscale*' -not -path '/var/lib/systemd/*'; "
        "ls -d /var/cache/tailscale 2>/dev/null; "
        "getent passwd meshfleet-ray; getent group meshfleet-ray; ps -eo comm | grep -E 'ray|tailscale'; "
        "systemctl list-units --all --no-legend 'meshfleet*'; which nft; true",
    ).split()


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


def test_only_absent_takes_a_member_out_of_the_firewalls():
    address, chain = tailnet_address("outsider"), "sudo nft list chain inet meshfleet ray"
    assert not fleet.play("site", "--limit=head,server").succeeded().changed
    assert address in on("head", chain)

    fleet.play("site", more=with_newcomer(ray_state="absent", tailscale_state="absent")).succeeded()
    assert not [host for host in HOSTS if address in on(host, chain)]
    assert leftovers("outsider") == []


def test_teardown_removes_what_is_ours_and_keeps_what_tasks_wrote():
    on("head", "meshfleet-run ray job submit -- sh -c 'umask 077; echo 42 > result.txt'")
    assert fleet.play("teardown", "--check", "--diff").succeeded().changed == set(HOSTS)
    fleet.play("teardown").succeeded().says("Kept /var/lib/meshfleet/ray/work")
    assert leftovers("laptop") == leftovers("server") == []
    assert leftovers("head") == ["/var/lib/meshfleet"]
    assert on("head", "cd /var/lib/meshfleet/ray; ls; cat work/*").split() == ["work", "42"]
    assert not fleet.play("teardown").succeeded().changed
