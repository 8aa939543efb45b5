"""Host code on aarch64, which is what a Spark is: Debian 13's Python and gcc, under QEMU."""

import importlib
import json
import re

import pytest

from ansible_collections.meshfleet.compute.plugins.module_utils._host import zipapp
from ansible_collections.meshfleet.compute.plugins.module_utils._roce import markers, software
from ansible_collections.meshfleet.compute.plugins.plugin_utils import _command
from tests.integration.steps import OUTPUT, attempt, plain_environment, saved
from tests.lab import other_hosts
from tests.lab.layout import REPOSITORY, STATE
from tests.lab.shell import run, write

SHARED = STATE / "shared"
HOST_CODE = "ansible_collections.meshfleet.compute.plugins.module_utils"


@pytest.fixture(scope="module")
def launch():
    SHARED.mkdir()
    launcher = other_hosts.aarch64_launcher(SHARED)
    write(SHARED / "sh", f'#!/bin/sh\nexec {launcher} /bin/sh "$@"\n', 0o755)
    return launcher


def ansible(program, *arguments, **variables):
    own = {
        "ansible_connection": "local",
        "ansible_python_interpreter": "/usr/bin/python3",
        "ansible_shell_executable": f"{SHARED}/sh",
        "ansible_remote_tmp": f"{SHARED}/tmp",
        "meshfleet_output": str(OUTPUT),
    }
    write(STATE / "arm.json", json.dumps({"batch": {"hosts": {"arm": {**own, **variables}}}}))
    argv = [program, f"--inventory={STATE}/arm.json", *arguments]
    return attempt(argv, cwd=REPOSITORY, env=plain_environment()).succeeded()


def test_facts(launch):
    assert run(launch, "uname", "-m") == "aarch64\n"
    ansible("ansible-playbook", "playbooks/facts.yml")
    hosts, problems = saved("facts", "compute")
    assert (hosts["arm"]["cpus"] >= 1, hosts["arm"]["memory_bytes"] > 1 << 30, problems) == (True, True, [])
    ansible("ansible", "arm", "--module-name=meshfleet.compute.cx7_facts").says("management_netdev")


def zipapp_entries():
    """The modules that host code packs, by the names under which it imported them."""
    root = REPOSITORY / "plugins/module_utils"
    for file in root.rglob("*.py"):
        for name in re.findall(r"zipapp\.build\((\w+)\)", file.read_text()):
            parts = file.relative_to(root).with_suffix("").parts
            yield getattr(importlib.import_module(".".join([HOST_CODE, *parts])), name)


def test_every_zipapp_loads(launch):
    entries, program = list(zipapp_entries()), SHARED / "program.pyz"
    assert len(entries) >= 7
    for entry in entries:
        program.write_bytes(zipapp.build(entry))
        module = entry.__name__.replace(HOST_CODE, "meshfleet")
        run(launch, "python3", "-c", f"import sys; sys.path[0] = '{program}'; from {module} import main")


def test_the_command_runs(launch):
    program = SHARED / "meshfleet"
    program.write_bytes(_command.executable(["/usr/bin/python3"]))
    assert json.loads(run(launch, "python3", program, "jobs", "--json"))["jobs"] == []


def test_a_sweep_runs_with_its_driver_supervisor_and_locks(launch):
    job = {
        "name": "arm",
        "directory": f"{SHARED}/run",
        "command": ["sh", "-c", "uname -m > machine-{n}"],
        "sweep": {"n": [1, 2]},
        "scheduler": "local",
        "state": "finished",
    }
    ansible("ansible-playbook", "playbooks/batch.yml", batch_jobs=[job])
    assert [file.read_text() for file in SHARED.glob("run/**/machine-*")] == ["aarch64\n"] * 2


def test_the_marker_builds_without_a_warning_and_makes_the_same_calls(launch):
    def calls(*launcher):
        """Against the stand-in for the card."""
        marker, recorder = SHARED / "marker", SHARED / "verbs.so"
        source = (REPOSITORY / "roles/roce_mesh/files/marker.c").read_bytes()
        assert (
            attempt([*launcher, *software.COMPILE, "-o", marker, *software.LIBRARIES], source)
            .succeeded()
            .text
            == ""
        )
        stand_in = (REPOSITORY / "tests/integration/marker/recording_verbs.c").read_bytes()
        attempt([*launcher, "cc", "-shared", "-fPIC", "-x", "c", "-", "-o", recorder], stand_in).succeeded()
        # It sets everything up, fails at the last call, and cleans up.
        environment = ["env", f"LD_PRELOAD={recorder}", "FAIL=mlx5dv_create_flow"]
        said = attempt([*launcher, *environment, marker, *markers.arguments("rocep1s0f0")]).failed().text
        return [line for line in said.splitlines() if line.startswith(("ibv_", "mlx5dv_", "destroy_"))]

    here = calls()
    assert any("actions=10030010000088b5" in line for line in here)
    assert calls(launch) == here
    # The ELF header's machine.
    assert (SHARED / "marker").read_bytes()[18] == 0xB7
