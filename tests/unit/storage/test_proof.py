"""The proof's scripts on real folders, and whom its outcome blames."""

from dataclasses import replace

import pytest

from ansible_collections.meshfleet.compute.plugins.module_utils._host.host import (
    TIMED_OUT,
    Completed,
    run_command,
)
from ansible_collections.meshfleet.compute.plugins.module_utils._storage import prove
from ansible_collections.meshfleet.compute.plugins.module_utils._storage.contract import (
    Fault,
    Setup,
    Trial,
    Written,
)
from ansible_collections.meshfleet.compute.plugins.module_utils._storage.node import Client
from ansible_collections.meshfleet.compute.plugins.plugin_utils._storage.proof import Proof

SETUP = Setup("/fleet", existing=True, source=None, users=[], is_server=True)
WRITTEN = {name: Written({"pat": f"by-{name}"}, "/fleet") for name in "cds"}
PROOF = Proof("s", {name: Trial(SETUP, name) for name in "cds"}, None, {})


@pytest.fixture
def real(context):
    """It runs the scripts, as the tester."""
    return replace(
        context, host=replace(context.host, run=lambda argv, **more: run_command(argv[4:], **more))
    )


@pytest.fixture
def trial(tmp_path, monkeypatch):
    monkeypatch.setattr(prove.members, "names", lambda _: ["pat"])
    (tmp_path / "it's $shared").mkdir()
    return Trial(replace(SETUP, path=f"{tmp_path}/it's $shared"), ".proof")


def test_it_finds_missing_and_wrong_files_and_leaves_none(real, trial, tmp_path):
    share, (folder,) = tmp_path / "it's $shared", prove.write(real.host, trial).folders.values()
    trial = replace(trial, folders=[folder])
    assert prove.change(real.host, trial) == []
    (share / folder / "file").write_text("other")
    faults = prove.change(real.host, replace(trial, folders=[folder, "elsewhere"]))
    assert faults == [Fault("pat", folder, "unreadable"), Fault("pat", "elsewhere", "missing")]
    prove.clean(real, trial)
    assert list(share.iterdir()) == []


def test_a_clients_bare_mount_point_is_not_written_to(real, trial, tmp_path):
    written = prove.write(real.host, replace(trial, setup=replace(trial.setup, is_server=False)))
    assert "Nothing is mounted" in written.failure
    assert list((tmp_path / "it's $shared").iterdir()) == []


def test_a_silent_server_is_tried_once(context, trial):
    calls = []
    host = replace(context.host, run=lambda _, timeout: calls.append(timeout) or Completed(TIMED_OUT))
    assert "its server gave no answer" in prove.write(host, trial).failure
    assert calls == [prove.SECONDS]


def test_each_client_is_compared_with_the_server_both_ways():
    assert PROOF.to_change(WRITTEN | {"d": Written({}, "", "No.")}) == {
        "s": ["by-s", "by-c"],
        "c": ["by-s", "by-c"],
    }


def test_a_client_with_another_folder_is_blamed_and_not_the_server():
    faults = {"s": [Fault("pat", "by-c", "missing")], "c": [Fault("pat", "by-s", "missing")], "d": []}
    (problem,) = PROOF.problems(WRITTEN, faults)
    assert (problem.host, problem.cause) == ("c", "/fleet here is not the folder that s has.")


def test_the_servers_own_firewall_is_named_with_its_command():
    trials = {"c": Trial(replace(SETUP, existing=False), "c")}
    proof = Proof("s", trials, "ufw", {"c": Client(["10.222.0.2"], False)})
    (problem,) = proof.problems({"c": Written({}, "", "No such device")}, {})
    assert "sudo ufw allow proto tcp from 10.222.0.2 to any port 2049" in problem.remedy
