"""verify.yml passes only if it has checked something. That an absent role is gone counts."""

import json
import sys

import pytest

from ansible_collections.meshfleet.compute.plugins.module_utils._survey.contract import Absent
from ansible_collections.meshfleet.compute.plugins.module_utils._survey.stages import remains_of
from tests.unit.controller import ansible

HERE = {"ansible_connection": "local", "ansible_python_interpreter": sys.executable}
PASSED = "The checks above found no problem."


def verify(folder, inventory, *options):
    (folder / "hosts.json").write_text(json.dumps(inventory))
    return ansible(folder, "playbook", "-ihosts.json", "meshfleet.compute.verify", *options)


@pytest.mark.parametrize(
    ("inventory", "options"),
    [
        ({"batch": {"hosts": {"a": HERE}}}, []),
        ({"tailnet": {"hosts": {"a": {}}}}, ["--tags=ray"]),
        ({"ray_head": {"hosts": {"asleep": {"ray_state": "absent"}}}}, []),
    ],
    ids=["no proof", "tags", "absent and silent"],
)
def test_it_fails_if_nothing_was_checked(tmp_path, inventory, options):
    assert PASSED not in verify(tmp_path, inventory, *options).failed("Nothing was checked").text


def test_a_tailnet_alone_is_checked(tmp_path):
    (tmp_path / "ssh").write_text("#!/bin/sh\nexit 255\n")
    (tmp_path / "ssh").chmod(0o755)
    asleep = {"ansible_ssh_executable": str(tmp_path / "ssh")}
    verify(tmp_path, {"tailnet": {"hosts": {"a": asleep}}}).failed("a: It did not answer")


def test_an_absent_role_passes_once_it_is_gone(tmp_path):
    own = {**HERE, "ray_state": "absent", "meshfleet_home": str(tmp_path)}
    verify(tmp_path, {"ray_head": {"hosts": {"a": own}}}).succeeded().says("a ray gone", PASSED)
    (tmp_path / "budget.json").write_text(json.dumps({"version": 1, "ray": {"gpus": 1}}))
    verify(tmp_path, {"ray_head": {"hosts": {"a": own}}}).failed(
        "a: ray_state is absent, but", "Run site.yml"
    )


def test_our_own_units_and_logins_are_remains(recorded_host, tmp_path):
    ours, theirs = (f"/etc/systemd/system/{name}.service" for name in ("meshfleet-llm-chat", "tailscaled"))
    ledger = {"version": 1, "login": ["tailscale"], "path": [f"{tmp_path}{ours}"]}
    host = recorded_host({ours: "", theirs: "", "/var/lib/meshfleet/ledger.json": json.dumps(ledger)})
    patterns = {"llm": "meshfleet-llm*", "tailscale": "tailscaled.service", "ray": "meshfleet-ray*"}
    found = [remains_of(host, Absent(subject, None, [pattern])) for subject, pattern in patterns.items()]
    assert found == [["meshfleet-llm-chat.service"], ["its login"], []]
