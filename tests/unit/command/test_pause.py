"""Who may pause, and what is stored. The drill every_day has Ray's side."""

import argparse
import os

import pytest

from ansible_collections.meshfleet.compute.plugins.module_utils._command import pause as pause_verb
from ansible_collections.meshfleet.compute.plugins.module_utils._command import resume
from ansible_collections.meshfleet.compute.plugins.module_utils._host import pause
from ansible_collections.meshfleet.compute.plugins.module_utils._host.ledger import Ledger
from ansible_collections.meshfleet.compute.plugins.module_utils._host.problem import Problem
from ansible_collections.meshfleet.compute.plugins.module_utils._ray import command, local, pausing
from ansible_collections.meshfleet.compute.plugins.module_utils._ray.contract import Cluster, LivingNode
from ansible_collections.meshfleet.compute.plugins.module_utils._ray.layout import Layout
from ansible_collections.meshfleet.compute.plugins.module_utils._ray.node import Gpus, Node
from ansible_collections.meshfleet.compute.plugins.plugin_utils._ray import report


@pytest.fixture(autouse=True)
def host(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    monkeypatch.delenv("SUDO_USER", raising=False)
    monkeypatch.setattr(pause, "SYSTEM_FILE", tmp_path / "system/paused.json")
    monkeypatch.setattr(local, "find", lambda: None)


def become(monkeypatch, uid):
    monkeypatch.setattr(pause, "os", argparse.Namespace(geteuid=lambda: uid, environ=os.environ))


def set_up_with_root():
    ledger = Ledger(pause.SYSTEM_FILE.parent, read_only=False)
    ledger.record("path", "/opt/meshfleet")
    return ledger


def ask_to_pause(*, now=False):
    pause_verb.run(argparse.Namespace(now=now))


def test_an_account_pauses_its_own_work_where_nothing_has_root(monkeypatch, capsys):
    become(monkeypatch, 1000)
    ask_to_pause()
    first = pause.read()
    ask_to_pause(now=True)
    assert (first.now, pause.read().now, pause.read().since) == (False, True, first.since)
    assert not pause.SYSTEM_FILE.exists()
    for expected in ("takes work again", "was not paused"):
        resume.run(None)
        assert expected in capsys.readouterr().out
        assert pause.read() is None


def test_sudo_is_refused_where_it_would_pause_only_roots_own_jobs(monkeypatch):
    become(monkeypatch, 0)
    monkeypatch.setenv("SUDO_USER", "pat")
    with pytest.raises(Problem, match="Leave out sudo"):
        ask_to_pause()


def test_only_root_pauses_and_resumes_a_host_that_was_set_up_with_root(monkeypatch):
    set_up_with_root()
    become(monkeypatch, 1000)
    with pytest.raises(Problem, match="sudo meshfleet pause"):
        ask_to_pause()
    assert pause.read() is None
    become(monkeypatch, 0)
    monkeypatch.setenv("SUDO_USER", "pat")
    ask_to_pause()
    assert (pause.read().by, pause.SYSTEM_FILE.stat().st_mode & 0o777) == ("pat", 0o644)
    become(monkeypatch, 1000)
    with pytest.raises(Problem, match="sudo meshfleet resume"):
        resume.run(None)
    assert pause.is_paused()


def test_teardown_takes_the_pause_with_it():
    ledger = set_up_with_root()
    pause.store(pause.SYSTEM_FILE, pause.Pause())
    ledger.forget("path", "/opt/meshfleet")
    assert not pause.SYSTEM_FILE.parent.exists()


@pytest.mark.parametrize("text", ["", "{", '{"version": 9}', '{"version": 1, "until": 5}'])
def test_a_damaged_file_still_pauses_and_resume_removes_it(text):
    pause.own_file().parent.mkdir(parents=True)
    pause.own_file().write_text(text)
    assert pause.read() == pause.Pause()
    resume.run(None)
    assert not pause.own_file().exists()


def test_a_node_that_begins_paused_offers_no_cpu_and_tells_its_size(tmp_path):
    labels = {"meshfleet/host": "a"}
    node = Node("a", True, "2.61.0", "3.11", "127.0.0.1", False, 8, Gpus(0, "", False), 1, 1, labels, {}, {})
    planned = command.describe(node, Layout(tmp_path), tmp_path)["argv"]
    argv = list(planned)
    pausing.start_without_cpus(argv, {}, node)
    assert set(argv) - set(planned) == {"--num-cpus=0", "--labels=meshfleet/host=a,meshfleet/cpus=8"}


def test_a_paused_node_is_no_problem_in_the_report():
    amounts = {"cpus": 1, "gpus": 0, "memory_bytes": 1}
    nodes = [LivingNode(name, "", {}, amounts, amounts, is_paused=name == "b") for name in "ab"]
    made = report.status(Cluster(nodes, {}, {}, None, None, "", ""), {}, head="a", members=["a", "b"])
    assert ([item["state"] for item in made.items], made.problems) == (["alive", "paused"], [])
