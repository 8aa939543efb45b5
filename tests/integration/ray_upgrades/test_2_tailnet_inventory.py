"""The inventory plugin, on the real client and the real Headscale."""

import json
import shlex

import pytest

from tests import examples
from tests.integration.ray_steps import HOSTS, ray_pid, try_every_host
from tests.integration.steps import attempt, join_by_hand, on, plain_environment, tailnet_address
from tests.lab import control, machines
from tests.lab.layout import CONTROL_URL, REPOSITORY
from tests.lab.shell import wait_until, write

LAB = f"--inventory={REPOSITORY}/extensions/molecule/ray/inventory/lab.yml"
HEADSCALE = {"source": "headscale", "url": CONTROL_URL, "ca_path": str(control.CERTIFICATE)}


def tag(host, name):
    node = json.loads(on(host, "tailscale status --json"))["Self"]["ID"]
    control.headscale("nodes", "tag", "-i", node, "-t", f"tag:{name}")


@pytest.fixture
def ansible(tmp_path):
    """Run a program on the plugin's inventory. The lab's controller borrows the head's client."""
    write(
        tmp_path / "tailscale",
        f'#!/bin/sh\nexec {shlex.join(machines.ssh_command("head", "tailscale"))} "$@"\n',
        0o755,
    )
    environment = plain_environment(HEADSCALE_API_KEY=control.headscale("apikeys", "create"))
    environment |= {
        "PATH": f"{tmp_path}:{environment['PATH']}",
        "ANSIBLE_CONFIG": f"{REPOSITORY}/ansible.cfg",
    }

    def run(*argv, **options):
        (tmp_path / "tailscale.yml").write_text(
            json.dumps({"plugin": "meshfleet.compute.tailscale", **options})
        )
        return attempt([*argv, f"--inventory={tmp_path}/tailscale.yml"], cwd=REPOSITORY, env=environment)

    return run


def test_tagging_a_machine_and_running_site_adds_it(ansible):
    for host in HOSTS:
        tag(host, "ray-head" if host == "head" else "ray-workers")
    join_by_hand("outsider")
    # The lab's controller is not on the tailnet.
    options = {**HEADSCALE, "compose": {"ansible_host": "inventory_hostname"}}
    assert "outsider" not in ansible("ansible-playbook", LAB, "site.yml", **options).succeeded().text

    before = [ray_pid(host) for host in HOSTS]
    tag("outsider", "ray-workers")
    ansible("ansible-playbook", LAB, "site.yml", **options).succeeded()
    try_every_host([*HOSTS, "outsider"]).succeeded()
    assert [ray_pid(host) for host in HOSTS] == before


def test_both_sources_agree_and_list_an_offline_machine(ansible):
    def listed(**options):
        return json.loads(ansible("ansible-inventory", "--list", **options).succeeded().text)

    address = tailnet_address("outsider")
    on("outsider", "sudo systemctl stop tailscaled")
    for options in (examples.of_plugins("inventory")["tailscale"], HEADSCALE):
        wait_until(
            lambda options=options: "tailnet_offline" in listed(**options), "the machine to go offline"
        )
        found = listed(**options)
        assert found["ray_head"]["hosts"] == ["head"]
        assert found["ray_workers"]["hosts"] == ["laptop", "outsider", "server"]
        assert found["tailnet_offline"]["hosts"] == ["outsider"]
        assert address in json.dumps(found["_meta"]["hostvars"]["outsider"]["ansible_host"])


def test_a_wrong_key_and_a_stopped_client_are_errors(ansible):
    ansible("ansible-inventory", "--list", **HEADSCALE, api_key="wrong").failed("refused the request")
    on("head", "sudo tailscale down")
    ansible("ansible-inventory", "--list").failed("state Stopped")
