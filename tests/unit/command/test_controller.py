"""The command on a controller."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from ansible.parsing.vault import VaultLib, VaultSecret
from hypothesis import given, settings
from hypothesis import strategies as st

from ansible_collections.meshfleet.compute.plugins.module_utils._host.host import wait_for
from ansible_collections.meshfleet.compute.plugins.plugin_utils._remote_command import calls, options, scripts
from ansible_collections.meshfleet.compute.plugins.plugin_utils._remote_command.target import Target
from tests.lab.layout import REPOSITORY
from tests.unit.command import program
from tests.unit.command.controller import COMMAND, Controller

RANKED = {"sweep": {"n": [1, 2]}, "results": {"file": "m.json", "maximize": "n"}}


@pytest.fixture
def controller(tmp_path_factory):
    return Controller(tmp_path_factory.mktemp("controller"))


@pytest.fixture
def submit(controller, desk, monkeypatch):
    def on(host, name, command="true", **more):
        monkeypatch.setenv("XDG_STATE_HOME", str(controller.path / host / "state"))
        job = {"name": name, "directory": str(desk.runs / host / name), "scheduler": "local"}
        desk.apply({**job, "command": ["sh", "-c", command], "state": "finished", **more})
        return job["directory"]

    return on


def test_jobs_are_merged_and_the_hosts_that_cannot_answer_are_named(controller, submit):
    controller.list_hosts(batch=["desktop", "login1", "login2", "laptop", "new"], tailnet=["other"])
    submit("desktop", "train")
    shared = submit("login1", "scan")
    program.meshfleet("jobs", shared, XDG_STATE_HOME=str(controller.path / "login2/state"))
    (controller.path / "laptop/asleep").touch()
    # As on a controller that is a host too. It must not call itself.
    (controller.path / "new" / COMMAND).unlink()
    (controller.path / "new" / COMMAND).symlink_to(REPOSITORY / "bin/meshfleet")
    output, errors = controller.run("jobs", "--json")
    data = json.loads(output)
    assert [(job["host"], job["name"]) for job in data["jobs"]] == [("desktop", "train"), ("login1", "scan")]
    assert [problem["host"] for problem in data["unanswered"]] == ["laptop", "new"]
    assert "laptop: It did not answer within" in errors
    assert "new: It does not have the command meshfleet yet.\n  Remedy: Run site.yml" in errors
    assert not (controller.path / "other/ssh-arguments").exists()


def test_a_verb_finds_its_jobs_host_or_asks_which(controller, submit):
    controller.list_hosts(batch=["desktop", "server"])
    submit("server", "tune", """echo '{"n": {n}}' > m.json""", **RANKED)
    folder = submit("desktop", "twice", "echo on the desktop")
    submit("server", "twice", "echo on the server")
    assert json.loads(controller.run("results", "tune", "--json")[0])["host"] == "server"
    assert "Did you mean tune?" in controller.run("cancel", "tuen", status=1)[1]
    assert "Add --host desktop or --host server." in controller.run("cancel", "twice", status=1)[1]
    assert controller.run("--host", "server", "logs", "twice")[0] == "on the server\n"
    assert controller.run("logs", folder)[0] == "on the desktop\n"


def test_each_host_has_its_own_master_connection_which_is_ansibles(controller):
    """ssh sends a command through an open master connection, whichever host that leads to."""
    hosts = ["desktop", "laptop"]

    def sockets():
        given = [(controller.path / host / "ssh-arguments").read_text().splitlines() for host in hosts]
        return [word for words in given for word in words if word.startswith("ControlPath=")]

    controller.list_hosts(batch=hosts)
    controller.run("jobs")
    ours = sockets()
    assert len(set(ours)) == len(hosts)
    controller.run("all", "-m", "raw", "-a", "true", command=Path(sys.executable).with_name("ansible"))
    assert sockets() == ours


def test_a_followed_log_streams_and_ctrl_c_ends_it_on_the_host(controller):
    controller.list_hosts(batch=["desktop"])
    # Not in ssh's process group, as on a real host.
    ssh = controller.path / "ssh"
    # setsid itself would complain of the signal, if it saw the command end first.
    apart = """exec setsid --fork --wait sh -c "exec 2>&4 4>&-; $line" 4>&2 2>/dev/null"""
    ssh.write_text(ssh.read_text().replace('exec sh -c "$line"', apart))
    controller.replace_command("desktop", "echo $$; exec sleep 60")
    process = controller.start("logs", "train", "-f")
    on_host = Path("/proc", process.stdout.readline().strip(), "cwd")
    assert on_host.exists()
    process.send_signal(signal.SIGINT)
    assert (process.communicate(timeout=30), process.returncode) == (("", ""), 130)
    assert wait_for(lambda: not on_host.exists(), 30)


def test_a_models_log_comes_from_all_its_ranks(controller):
    controller.list_hosts(llm=["spark1", "spark2", "pc"])
    for host, model in (("spark1", "chat"), ("spark2", "chat"), ("pc", "embed")):
        models = json.dumps({"models": [{"name": model}]})
        controller.replace_command(
            host, f"case $1 in models) echo '{models}';; *) printf 'a\\n%s' \"$*\";; esac"
        )
    lines = controller.run("logs", "chat")[0].splitlines()
    assert sorted(lines) == ["spark1 | a", "spark1 | logs chat", "spark2 | a", "spark2 | logs chat"]


def test_pause_needs_a_host_and_no_sudo_where_the_user_installed_the_command(controller):
    controller.list_hosts(batch={"desktop": {}, "laptop": {"ansible_become_exe": "false"}})
    controller.replace_command("laptop", 'echo "$@"')
    assert "meshfleet pause laptop" in controller.run("pause", status=1)[1]
    assert "Did you mean laptop?" in controller.run("pause", "lapto", status=1)[1]
    assert controller.run("pause", "laptop", "--now") == ("laptop | pause --now\n", "")
    assert not (controller.path / "desktop/ssh-arguments").exists()


def test_hosts_are_reached_by_templated_and_vaulted_values_and_a_faulty_one_stops_no_other(controller):
    secret = VaultLib([("default", VaultSecret(b"open"))]).encrypt("pat").decode()
    far = {
        "ansible_host": "{{ hostvars.near.neighbour }}",
        "ansible_port": "{{ 2000 + 22 }}",
        "ansible_user": {"__ansible_vault": secret},
        "ansible_ssh_private_key_file": "/keys/my key",
        "ansible_ssh_common_args": "-J 'jump host'",
    }
    near = {"ansible_connection": "local", "meshfleet_home": str(controller.path / "own"), "neighbour": "box"}
    controller.list_hosts(
        batch={"far": far, "near": near, "odd": {"ansible_host": "{{ nothing }}"}}, spare=["box"]
    )
    (controller.path / "own/bin").mkdir(parents=True)
    (controller.path / "near" / COMMAND).rename(controller.path / "own/bin/meshfleet")
    (controller.path / "password").write_text("open\n")
    state = {"XDG_STATE_HOME": str(controller.path / "near/state")}
    output, errors = controller.run("jobs", "--json", "--vault-password-file", "password", **state)
    assert [problem["host"] for problem in json.loads(output)["unanswered"]] == ["odd"]
    assert "odd: ansible_host cannot be read" in errors
    given_to_ssh = set((controller.path / "box/ssh-arguments").read_text().splitlines())
    assert {
        "Port=2022",
        'User="pat"',
        'IdentityFile="/keys/my key"',
        "jump host",
        "ControlMaster=auto",
    } <= given_to_ssh
    assert "far: ansible_user cannot be decrypted" in controller.run("jobs", "--host=far", status=1)[1]


def test_a_link_finds_ansibles_python_and_the_collections_inventory_plugin(controller):
    """As after pipx: only Ansible's commands are on the PATH, and the system's Python lacks Ansible."""
    controller.list_hosts(batch=["desktop"])
    folder = controller.path / "bin"
    folder.mkdir()
    (folder / "meshfleet").symlink_to(REPOSITORY / "bin/meshfleet")
    (folder / "python3").symlink_to(Path(sys.executable).resolve())
    (folder / "ansible-playbook").symlink_to(Path(sys.executable).with_name("ansible-playbook"))
    me = {
        "HostName": "desktop",
        "DNSName": "desktop.tailnet.test.",
        "TailscaleIPs": ["100.64.0.1"],
        "OS": "linux",
    }
    status = {"BackendState": "Running", "Self": {**me, "Online": True, "Tags": ["tag:batch"]}, "Peer": {}}
    (folder / "tailscale").write_text(f"#!/bin/sh\necho '{json.dumps(status)}'\n")
    (folder / "tailscale").chmod(0o755)
    (controller.path / "tailscale.yml").write_text("plugin: meshfleet.compute.tailscale\n")
    controller.replace_command("desktop", 'echo "$@"')
    words = ["-i", "tailscale.yml", "retry", "train", "-e", "ansible_host=desktop"]
    variables = {"PATH": f"{folder}:{os.defpath}", "ANSIBLE_SSH_EXECUTABLE": str(controller.path / "ssh")}
    assert controller.run(*words, command=folder / "meshfleet", **variables)[0] == "retry train\n"


def test_without_an_inventory_there_is_a_remedy_and_still_help(controller):
    assert "Give it with -i" in controller.run("jobs", status=1)[1]
    assert "--inventory" in controller.run("-i", "nothing", "jobs", "--help")[0]


def test_the_controllers_options_may_stand_anywhere():
    words = "-i a logs --host=b,c train -f -K -e x=1 -i d -- -i".split()
    for_ansible = ["--inventory=a", "--inventory=d", "--extra-vars=x=1", "--ask-become-pass"]
    assert options.split(words) == options.Options(
        ["logs", "train", "-f", "--", "-i"], ["b", "c"], for_ansible
    )


@settings(max_examples=30)
@given(st.lists(st.text("'\"\\!$`;*~ \n\t-#é(a"), min_size=1, max_size=5))
def test_words_stay_words_through_the_hosts_shell(tmp_path_factory, words):
    home = tmp_path_factory.mktemp("pat's $home")
    (home / "bin").mkdir()
    (home / "bin/meshfleet").write_bytes(scripts.MARK + b"printf '%s\\0' \"$@\"")
    (home / "bin/meshfleet").chmod(0o755)
    line = scripts.command(str(home), words, stops_with_session=False)
    printed = subprocess.run(["sh", "-c", line], capture_output=True, check=True).stdout
    assert printed.removeprefix(scripts.ANSWERED).decode().split("\0") == [*words, ""]


def call(line, *, seconds=50, is_own=False):
    return calls.Call(Target("host", ["sh", "-c"], None, "~", None, seconds, is_own), line)


ANSWER = "echo meshfleet-answered"


def test_only_a_host_that_has_not_answered_is_given_up_unless_it_has_a_timeout_of_its_own(monkeypatch):
    monkeypatch.setattr(calls, "GRACE_SECONDS", 0.1)
    hosts = [call(f"{ANSWER}; sleep 1"), call("sleep 60"), call(f"sleep 0.5; {ANSWER}", is_own=True)]
    calls.run_all(hosts)
    assert [bool(one.problem()) for one in hosts] == [False, True, False]


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("echo 'Host key verification failed.' >&2; exit 255", "failed.\nRemedy: Log in once with ssh"),
        ("echo 'No route to host' >&2; exit 255", "No route to host\nRemedy: Wake it"),
        (f"{ANSWER}; exit 255", "The connection broke"),
        (f"{ANSWER}; sleep 60", "Its report took more than 1 s"),
    ],
)
def test_each_way_to_lose_a_host_has_its_remedy(line, said):
    calls.run_all([lost := call(line)], seconds=1 if "sleep" in line else None)
    assert said in str(lost.problem())


def test_options_reach_ssh_as_they_do_from_ansible(controller):
    controller.list_hosts(batch={"desktop": {}, "laptop": {"ansible_user": "kim"}})
    options = ("--user=sam", "--private-key=/keys/sam", "--timeout=17")

    def chosen():
        given = [(controller.path / host / "ssh-arguments").read_text() for host in ("desktop", "laptop")]
        names = ("User=", "IdentityFile=", "ConnectTimeout=", "ControlPath=")
        return [sorted(word for word in text.splitlines() if word.startswith(names)) for text in given]

    controller.run("jobs", *options)
    ours = chosen()
    assert [words[-1] for words in ours] == ['User="sam"', 'User="kim"']
    ansible = Path(sys.executable).with_name("ansible")
    controller.run("all", "-m", "raw", "-a", "true", *options, command=ansible)
    assert chosen() == ours
