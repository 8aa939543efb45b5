"""A batch host's own copy of the command, and the playbooks that install it, use it and remove it."""

import hashlib
import json
import os
import subprocess
import sys

import pytest

from ansible_collections.meshfleet.compute.plugins.module_utils._batch import command_files
from ansible_collections.meshfleet.compute.plugins.module_utils._host import user_state
from ansible_collections.meshfleet.compute.plugins.module_utils._host.changes import Changes
from ansible_collections.meshfleet.compute.plugins.plugin_utils._command import executable
from tests.lab.layout import REPOSITORY
from tests.unit.batch import released
from tests.unit.controller import ansible

CONTENT = executable([sys.executable])
CHECKSUM = hashlib.sha256(CONTENT).hexdigest()


@pytest.fixture
def launcher(desk, monkeypatch):
    monkeypatch.setenv("HOME", str(desk.path))
    monkeypatch.setenv("XDG_STATE_HOME", str(desk.path / "pat's $state"))
    monkeypatch.setenv("PATH", f"{desk.path}/bin:/usr/bin:/bin")
    return desk.path / ".local/bin/meshfleet"


def install():
    return command_files.install(Changes(check_mode=False), CONTENT)


def remove():
    command_files.remove(Changes(check_mode=False))


def test_it_is_installed_once_and_finds_the_record_from_any_shell(desk, launcher):
    desk.apply(desk.counting())
    command_files.install(Changes(check_mode=True), CONTENT)
    assert not command_files.is_current(CHECKSUM)
    assert (install(), install()) == (str(launcher), "")
    assert command_files.is_current(CHECKSUM)
    assert not command_files.is_current("another release")
    bare = {"PATH": "/usr/bin:/bin", "HOME": "/nonexistent", "PYTHONHOME": "/nonexistent"}
    assert b"job  staged" in subprocess.check_output([launcher, "jobs"], env=bare)


@pytest.mark.parametrize("place", [".local/bin/meshfleet", "bin/meshfleet"])
def test_another_program_of_that_name_is_neither_replaced_nor_hidden_nor_removed(desk, launcher, place):
    theirs = desk.write(place, "#!/bin/sh\necho mine\n", 0o755)
    assert install() == str(user_state.folder() / "meshfleet")
    assert command_files.is_current(CHECKSUM)
    assert launcher.exists() == (theirs == launcher)
    remove()
    assert list(desk.path.rglob("bin/meshfleet")) == [theirs]
    assert theirs.read_text().endswith("mine\n")


def test_hosts_that_share_a_home_keep_the_launcher_until_the_last_has_gone(launcher, monkeypatch):
    with monkeypatch.context() as other_host:
        other_host.setenv(user_state.VARIABLE, str(user_state.folder().with_name("login2")))
        install()
    assert b"No jobs yet" in subprocess.check_output([launcher, "jobs"])
    install()
    remove()
    assert launcher.exists()
    monkeypatch.setenv(user_state.VARIABLE, str(user_state.folder().with_name("login2")))
    remove()
    assert not launcher.exists()


def test_batch_installs_it_status_needs_no_definitions_and_teardown_removes_it(desk, launcher):
    host = {"ansible_connection": "local", "ansible_python_interpreter": sys.executable}
    desk.write("hosts.json", json.dumps({"batch": {"hosts": {"desk": host}}}))

    def play(name, jobs):
        options = ["-ihosts.json", "--tags=all" if name == "batch" else "--tags=batch"]
        variables = json.dumps({"batch_jobs": jobs, "meshfleet_output": str(desk.path / "output")})
        playbook = REPOSITORY / f"playbooks/{name}.yml"
        return ansible(desk.path, "playbook", playbook, *options, "-e", variables).succeeded()

    released.unpack(desk.path)
    results = {"file": "out", "maximize": "score"}
    ranked = desk.counting('echo {\\"score\\": $1} > out', directory=str(desk.runs), results=results)
    desk.finish(ranked)
    play("batch", [{**released.SWEEP, "name": "job", "state": "cancelled"}]).says(f"`{launcher} jobs`")
    assert b"job  finished  3/3" in subprocess.check_output([launcher, "jobs"])

    play("status", [{"name": "new", "directory": "new", "command": ["true"]}]).says("3 at n=3")
    (report,) = json.loads((desk.path / "output/status.json").read_text())["reports"]
    assert [(os.path.relpath(job["directory"], desk.path), job["state"]) for job in report["items"]] == [
        ("new", "not staged"),
        ("pat's $runs", "finished"),
        ("runs", "failed"),
    ]
    sample = report["items"][1]["ranking"]["sample"]
    assert (sample["parameters"], sample["points"][0]) == (["n"], {"point": "n=3", "score": 3, "values": [3]})

    play("teardown", [])
    assert [path for path in desk.path.rglob("meshfleet") if path.is_file()] == []
