"""Machines with a past: Ansible runs on the head, two hosts have joined by hand, and ufw is on."""

import json
import os

from tests.integration.ray_steps import HOSTS, ray_listeners, run_twenty_actors
from tests.integration.steps import (
    ANSIBLES_OUTPUT,
    CLONE,
    apt_install,
    join_by_hand,
    on,
    open_ports,
    set_up_clone,
    tailnet_address,
    try_on,
)
from tests.lab.layout import MACHINES, STATE


def play(playbook, key=""):
    command = f".venv/bin/ansible-playbook -i extensions/molecule/lived_in/inventory {playbook}"
    return try_on("head", f"cd '{CLONE}'; LC_ALL=C.UTF-8 {ANSIBLES_OUTPUT} LAB_AUTH_KEY={key} {command}")


def test_site_works_among_the_users_own_arrangements():
    for host in HOSTS:
        apt_install(host, "ufw")
        on(host, "sudo ufw allow 22/tcp && sudo ufw --force enable")
    join_by_hand("laptop", "--operator=pat")
    join_by_hand("head")
    address = tailnet_address("laptop")
    set_up_clone("head")
    on("head", "umask 077; mkdir -p .ssh; cat > .ssh/id_ed25519", (STATE / "id").read_bytes())
    on("head", "echo StrictHostKeyChecking accept-new > .ssh/config")

    play("site.yml", key=os.environ["LAB_AUTH_KEY"]).succeeded()
    assert tailnet_address("laptop") == address
    assert json.loads(on("laptop", "tailscale debug prefs"))["OperatorUser"] == "pat"
    assert not play("site.yml").succeeded().changed


def test_the_cluster_works_and_is_closed():
    play("playbooks/verify.yml").succeeded().says(*(f"{host} alive 8" for host in HOSTS))
    for host in ("head", "server"):
        run_twenty_actors(host)
    assert open_ports("outsider", MACHINES["head"].address, [22, min(ray_listeners("head"))]) == {22}


def test_teardown_keeps_the_users_tailscale_and_ufw():
    play("playbooks/teardown.yml").succeeded().says("Ansible connects through it")
    for host in HOSTS:
        assert on(host, "sudo ufw status").startswith("Status: active")
        try_on(host, "id meshfleet-ray").failed()
    assert tailnet_address("head") != tailnet_address("laptop")
    try_on("server", "which tailscale").failed()
