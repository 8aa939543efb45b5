"""A Ray head with sudo-rs and a password, four made-up AMD GPUs, and packages from a vendor's index."""

import functools
import json
from http.server import SimpleHTTPRequestHandler

import pytest

from tests.integration.other_hosts import indexes
from tests.integration.ray_steps import ray_pid
from tests.integration.steps import OUTPUT, attempt, on, plain_environment, saved, try_on
from tests.lab import machines, other_hosts
from tests.lab.layout import CACHE, GATEWAY, LOGIN_USER, REPOSITORY, STATE
from tests.lab.shell import wait_until, write
from tests.servers import serving

HOST, PASSWORD, INDEX = "laptop", "pats password", "http://mirror.lab:8080"
STATE_FOLDER = "/var/lib/meshfleet/ray"
SUDO_RS = f"""
install -m 4755 {other_hosts.SUDO_RS}/root/usr/bin/sudo-rs /usr/bin/sudo
echo '{LOGIN_USER} ALL=(ALL) ALL' > /etc/sudoers.d/lab
echo '{LOGIN_USER}:{PASSWORD}' | chpasswd
"""
AMD_GPUS = """
for n in 0 1 2 3; do
    mkdir -p /srv/pci/0000:0$n:00.0; cd /srv/pci/0000:0$n:00.0
    echo 0x1002 > vendor; echo 0x030000 > class; echo 17163091968 > mem_info_vram_total
done
mount --bind /srv/pci /sys/bus/pci/devices
"""
AMDSMI = """
class AmdSmiInitFlags: INIT_AMD_GPUS = 0
AmdSmiMemoryType, AmdSmiLibraryException = None, Exception
amdsmi_init = amdsmi_shut_down = amdsmi_get_gpu_id = lambda *_: 0
amdsmi_get_processor_handles = lambda: [0, 1, 2, 3]
"""
# It prints the variables by which HIP chooses, in each of the actors that the node has GPUs for.
ON_EACH_GPU = """
import json, os, ray
ray.init(log_to_driver=False)
class Gpu:
    def look(self):
        return " ".join(f"{k}={v}" for k, v in os.environ.items() if k.endswith("_VISIBLE_DEVICES"))
count = int(ray.cluster_resources()["GPU"])
actors = [ray.remote(num_gpus=1, num_cpus=0)(Gpu).remote() for _ in range(count)]
print(json.dumps(sorted(ray.get([actor.look.remote() for actor in actors]))))
"""
VERSIONS = """
import importlib.metadata as about, json, sys, ray
ray.init(log_to_driver=False)
look = ray.remote(runtime_env={"uv": ["audio"]})(lambda names: {name: about.version(name) for name in names})
print(json.dumps(ray.get(look.remote(sys.argv[1:]))))
"""


@pytest.fixture(scope="module", autouse=True)
def workstation():
    folder = STATE / "indexes"
    indexes.lay_out(folder)
    for project in (CACHE / "pip/simple").iterdir():
        (folder / "default" / project.name).symlink_to(project)
    machines.create([HOST])
    as_root(SUDO_RS + AMD_GPUS)
    with serving(GATEWAY, functools.partial(SimpleHTTPRequestHandler, directory=folder), 8080):
        yield


def as_root(script):
    return machines.as_root(HOST, "sh", "-ec", script)


def play(playbook, password=PASSWORD, ansible="ansible-playbook"):
    packages = {
        "ray_index_url": f"{INDEX}/default",
        "ray_pip_index_url": f"{INDEX}/vendor",
        "ray_pip_packages": ["tensor", "models"],
    }
    variables = json.dumps({"meshfleet_output": str(OUTPUT), **packages})
    argv = [
        ansible,
        "-iextensions/molecule/other_hosts/inventory",
        f"playbooks/{playbook}.yml",
        "-e",
        variables,
    ]
    # Without a terminal, -K reads standard input.
    options = {"cwd": REPOSITORY, "env": plain_environment(), "start_new_session": True}
    return attempt([*argv, *(["-K"] if password else [])], f"{password}\n".encode(), **options)


def script(text, *arguments):
    command = f"meshfleet-run timeout -s KILL 90 python - {' '.join(arguments)} 2>errors || tail errors"
    return json.loads(on(HOST, command, text.encode()).splitlines()[-1])


def test_a_missing_or_wrong_password_is_named():
    try_on(HOST, "sudo --version").says("sudo-rs")
    play("site", None).failed("Missing sudo password")
    play("site", "wrong").failed("Incorrect sudo password")


def test_site_works_with_the_password():
    assert PASSWORD not in play("site").succeeded().text
    assert not play("site").succeeded().changed
    assert not play("site", ansible=CACHE / "newest-ansible/env/bin/ansible-playbook").succeeded().changed


def test_each_task_has_its_own_of_the_chosen_gpus():
    assert script(ON_EACH_GPU) == ["CUDA_VISIBLE_DEVICES=2", "CUDA_VISIBLE_DEVICES=3"]


def test_only_the_vendors_own_packages_come_from_its_index_also_for_a_runtime_env():
    right = {**indexes.RIGHT, "audio": "1.0+rocm", "plotter": "2.0"}
    assert script(VERSIONS, *right) == right


def test_a_node_that_has_lost_its_sockets_is_restarted():
    before = ray_pid(HOST)
    as_root(f"rm -r {STATE_FOLDER}/tmp/*")
    play("site").succeeded()
    assert ray_pid(HOST) != before


def test_deleted_folders_are_back_after_a_reboot_and_amdsmi_changes_only_the_variable():
    write(machines.root_of(HOST) / "srv/frameworks/amdsmi.py", AMDSMI)
    as_root(f"systemctl stop meshfleet-ray; rm -r {STATE_FOLDER}/tmp {STATE_FOLDER}/work")
    machines.reboot([HOST])
    as_root(AMD_GPUS)
    wait_until(
        lambda: try_on(HOST, "meshfleet-run timeout 20 ray list nodes | grep ALIVE").status == 0, "Ray"
    )
    assert script(ON_EACH_GPU) == ["HIP_VISIBLE_DEVICES=2", "HIP_VISIBLE_DEVICES=3"]
    assert not play("site").succeeded().changed


def test_nvidia_smi_is_found_where_wsl_keeps_it():
    write(machines.root_of(HOST) / "usr/lib/wsl/lib/nvidia-smi", "#!/bin/sh\necho RTX 4070, 12282\n", 0o755)
    play("facts", None).succeeded()
    assert saved("facts", "compute")[0][HOST]["accelerators"][0]["name"] == "RTX 4070"
