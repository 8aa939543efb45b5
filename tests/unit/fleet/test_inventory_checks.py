"""Real playbook runs that must stop at the inventory, before any host is contacted."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from ansible_collections.meshfleet.compute.plugins.module_utils._host import uv
from tests.lab.layout import REPOSITORY


@pytest.fixture
def site(tmp_path):
    """Run site.yml with an `ssh` that only records that it was called."""
    ssh, called = tmp_path / "ssh", tmp_path / "called"
    ssh.write_text(f"#!/bin/sh\ntouch {called}\nexit 255\n")
    ssh.chmod(0o755)

    def run(inventory, name="hosts.ini"):
        if isinstance(inventory, str):
            (tmp_path / name).write_text(inventory)
            inventory = tmp_path / name
        done = subprocess.run(
            [Path(sys.executable).with_name("ansible-playbook"), "-v", "-i", inventory, "site.yml"],
            cwd=REPOSITORY,
            env={**os.environ, "ANSIBLE_SSH_EXECUTABLE": str(ssh)},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
        )
        assert done.returncode != 0
        return " ".join((done.stdout + done.stderr).split()), called.exists()

    return run


def test_the_example_fleet_passes_the_checks(site):
    output, contacted = site(REPOSITORY / "inventories/home-fleet")
    assert contacted
    assert "Remedy" not in output


@pytest.mark.parametrize(
    ("inventory", "message"),
    [
        ("[ray_workers]\na\nb\n", "a, b: There are workers but no head"),
        ("[ray_head]\na\n[Ray-Worker]\nb\n", "b: The group Ray-Worker is not ray_workers"),
        ("b tailscale_repository=https://me:pw@example.org\n", "b: tailscale_repository is not a URL"),
        ("[ray_head]\nb ray_embedded=yes meshfleet_home=here\n", "b: meshfleet_home is 'here'"),
        ("[ray_head]\nb Ray_Num_CPUs=2\n", "b: Ray_Num_CPUs is not ray_num_cpus"),
        ("[ray_head]\na\nb\n", "a, b: A cluster has one head"),
        (
            "[ray_head]\na\n[ray_workers]\nb ray_version=2.60.0\n",
            "b: ray_version is 2.60.0 here, but 2.61.0 on a",
        ),
        ("[ray_head]\na ray_state=absent\n[ray_workers]\nb\n", "a: The head is absent while it has workers"),
        ("[ray_head]\na\n[ray_workers]\nb ray_num_cpus=many\n", "b: argument 'ray_num_cpus'"),
        ("[ray_head]\na\n[tailnet]\nb tailscale_hostname=1\n", "b: The Tailscale host name was read as 1"),
    ],
)
def test_a_bad_inventory_is_refused_before_any_contact(site, inventory, message):
    output, contacted = site(f"[tailnet]\na\n{inventory}")
    assert message in output
    assert not contacted


def test_a_variable_in_other_letters_may_supply_the_right_one(site):
    output, contacted = site("[ray_head]\na RAY_MEMORY=2GiB ray_memory='{{ RAY_MEMORY }}'\n")
    assert contacted
    assert "Remedy" not in output


@pytest.mark.parametrize("inventory", ["", "[machines]\na\n"])
def test_an_inventory_with_nothing_to_do_is_refused(site, inventory):
    assert "gives no host anything to do" in site(inventory)[0]


@pytest.mark.parametrize("first_line", ["a ray_num_cpus=3\r\n[ray_head]", "[ray_head]"])
def test_a_byte_order_mark_in_an_ini_file_is_named(site, monkeypatch, first_line):
    # As in an installed collection. With our ansible.cfg, Ansible stops at a file that it cannot parse.
    monkeypatch.setenv("ANSIBLE_INVENTORY_ANY_UNPARSED_IS_FAILED", "false")
    output, contacted = site(f"\ufeff{first_line}\r\na\r\n")
    assert "without a byte-order mark" in output
    assert not contacted


def test_every_fault_of_a_host_is_listed_and_no_secret(site):
    output, contacted = site(
        """
ray_head:
  hosts:
    a:
      ray_python_version: 3.10
      ray_version: 2.40.0
      ray_memory: lots
      ray_num_gpus: -1
      ray_labels: {room: no}
      ray_resources: {GPU: 1}
      ray_pip_packages: [--index-url=x, "x @ https://me:hunter2@example.org/x.whl"]
      ray_environment: {PIN: 86753091, RAY_AUTH_MODE: disabled}
""",
        "hosts.yml",
    )
    for phrase in (
        "a: ray_python_version was read as 3.1, not as text. Remedy: Quote it.",
        "Ray 2.40.0 has known",
        "'lots', which is no size",
        "ray_num_gpus is -1",
        "{'room': False}",
        "ray_resources sets GPU",
        "not one requirement",
        "a URL with a password",
        "ray_environment.PIN was not read as text",
        "sets RAY_AUTH_MODE",
    ):
        assert phrase in output
    assert "hunter2" not in output
    assert "86753091" not in output
    assert not contacted


def test_make_setup_downloads_the_versions_that_the_role_installs():
    pinned = (REPOSITORY / "requirements-local.txt").read_text().split()
    ray = next(line for line in pinned if line.startswith("ray[default]==")).partition("==")[2]
    assert f"uv=={uv.VERSION}" in pinned
    assert f"default: {ray}\n" in (REPOSITORY / "roles/ray/meta/argument_specs.yml").read_text()
