"""The callback under real runs of ansible-playbook, with the clone's ansible.cfg."""

import json
import os
import pty
import re
import select
import subprocess
import sys
import termios
from pathlib import Path

import pytest

from tests.lab.layout import REPOSITORY
from tests.lab.shell import wait_until

PROGRAMS = Path(sys.executable).parent
SECRET = "hunter2"
LOCAL = {"ansible_connection": "local", "ansible_python_interpreter": sys.executable}
INVENTORY = {
    "awake": {"hosts": {"a": {}, "b": {}}, "vars": LOCAL},
    "asleep": {"hosts": {"c": {}, "d": {"ansible_host": "d.invalid"}}},
    "all": {"vars": {"ansible_pipelining": True, "secret": SECRET}},
}
# Its last two arguments are the host and the command.
SSH = '#!/bin/sh\nfor word; do host=$last; last=$word; done\necho "No route to $host" >&2\nexit 255\n'


class Controller:
    def __init__(self, folder):
        self.folder = folder
        (folder / "hosts.json").write_text(json.dumps(INVENTORY))
        (folder / "ssh").write_text(SSH)
        (folder / "ssh").chmod(0o755)

    def start(self, program, *arguments, variables=(), **options):
        environment = {
            **{name: value for name, value in os.environ.items() if not name.startswith("ANSIBLE_")},
            "ANSIBLE_CONFIG": str(REPOSITORY / "ansible.cfg"),
            "ANSIBLE_SSH_EXECUTABLE": str(self.folder / "ssh"),
            "ANSIBLE_NOCOLOR": "1",
            "PYTHONUNBUFFERED": "",
            "PYTHONWARNINGS": "ignore",
            "TERM": "xterm",
            **dict(variables),
        }
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        # Against hangs, which would otherwise block a test that reads.
        argv = ["timeout", "--foreground", "120", PROGRAMS / program, "-ihosts.json", *arguments]
        wrapper = options.pop("wrapper", [])
        return subprocess.Popen([*wrapper, *argv], cwd=self.folder, env=environment, **pipes | options)

    def run(self, program, *arguments, **options):
        return self.start(program, *arguments, **options).communicate()[0].decode()

    def playbook(self, tasks, hosts="awake"):
        play = {"hosts": hosts, "gather_facts": False, "tasks": tasks}
        (self.folder / "play.yml").write_text(json.dumps([play]))
        return "play.yml"

    def play(self, tasks, *options, hosts="awake"):
        return self.run("ansible-playbook", self.playbook(tasks, hosts), *options)


@pytest.fixture
def controller(tmp_path):
    return Controller(tmp_path)


def lines(output):
    """Without what depends on the machine's speed."""
    return [
        re.sub(r" \(\d+ s\)$", "", line) for line in output.splitlines() if not line.startswith("running")
    ]


def write(name, content="new\n"):
    return {"name": "Write", "copy": {"dest": name, "content": content}}


def wait_for_file(folder):
    return {"name": "Build", "raw": f"until test -e {folder}/go; do sleep 0.1; done"}


def test_only_changes_are_shown_and_each_playbook_counts_its_own(controller):
    idle = [{"set_fact": {"x": 1}}, {"fail": {}, "when": False}]
    playbook = controller.playbook([*idle, write("{{ playbook_dir }}/{{ inventory_hostname }}")])
    assert lines(controller.run("ansible-playbook", playbook, "--check")) == [
        "would change: Write [a, b]",
        "play.yml: would change a, b",
    ]
    assert lines(controller.run("ansible-playbook", playbook, playbook)) == [
        "changed: Write [a, b]",
        "play.yml: changed a, b",
        "play.yml: nothing changed",
    ]


def test_diffs_are_shown_except_under_no_log(controller):
    (controller.folder / "file").write_text("old\n")
    tasks = [write("./file"), write("./file", "{{ secret }}") | {"no_log": True}]
    output = controller.play(tasks, "--check", "--diff")
    assert "would change: Write [a, b]\n--- before" in output
    assert output.count("-old\n+new\n") == 1
    assert SECRET not in output


def test_verbose_runs_and_ad_hoc_commands_get_ansibles_output(controller):
    playbook = controller.playbook([{"raw": "echo said"}, {"fail": {}}], hosts="a")
    ours, ansibles = (
        controller.run("ansible-playbook", playbook, "-v", variables=variables)
        for variables in ({}, {"ANSIBLE_STDOUT_CALLBACK": "default"})
    )
    assert "PLAY RECAP" in ours
    assert ours == ansibles
    assert "pong" in controller.run("ansible", "a", "-mping")
    loaded = {"ANSIBLE_LOAD_CALLBACK_PLUGINS": "true"}
    assert "ok: [a]" in controller.run("ansible", "a", "-mping", variables=loaded)


@pytest.fixture(scope="module")
def users_run(tmp_path_factory):
    hidden = {"no_log": True, "ignore_errors": True}
    tasks = [
        {"name": "Reach", "ping": {}},
        {"name": "Greet", "debug": {"msg": "I am {{ inventory_hostname }}"}},
        {"name": "List", "debug": {"var": "groups.awake"}},
        {"name": "Count", "debug": {"msg": "{{ item * 2 }}"}, "loop": [0, 21]},
        {"name": "Try", "raw": "echo said; exit {{ item }}", "loop": [0, 3], "ignore_errors": True},
        {"name": "Warn", "debug": {"var": "undefined_one"}},
        {"name": "Hide", "raw": "echo {{ item }}; false", "loop": ["{{ secret }}"], **hidden},
        {"name": "Hide", "raw": "echo {{ item }}", "loop": ["{{ secret }}"], **hidden},
        {"name": "Hide", "debug": {"var": "secret"}, **hidden},
        {"name": "Hide", "fail": {"msg": "{{ secret }}"}, **hidden},
        {
            "name": "Ours",
            "meshfleet.compute._fleet": {"step": "begin", "roles": ["llm"]},
            "ignore_errors": True,
        },
        {
            "block": [{"name": "Slip", "fail": {"msg": "Slipped"}}],
            "rescue": [{"name": "Catch", "debug": {"msg": "Caught"}}],
        },
        {"name": "Stop", "debug": {"msg": "{{ undefined_two }}"}, "when": "inventory_hostname == 'b'"},
    ]
    return "\n".join(lines(Controller(tmp_path_factory.mktemp("user")).play(tasks, hosts="all")))


@pytest.mark.parametrize(
    "pattern",
    [
        r"unreachable: Reach \[c, d\]\n  .*No route to HOST\n  Remedy: ",
        r"ok: Greet \[a\]\n  I am a\n",
        r"ok: Greet \[b\]\n  I am b\n",
        r"ok: List \[a, b\]\n  groups.awake:\n  - a\n  - b\n",
        r"ok: Count \(item=0\) \[a, b\]\n  msg: 0\nok: Count \(item=21\) \[a, b\]\n  msg: 42\n",
        r"changed: Try \(item=0\) \[a, b\]\n",
        r"failed, ignored: Try \(item=3\) \[a, b\]\n.*\n  rc: 3\n  stdout: \|-\s*said\n",
        r"\[WARNING\]: .*\n.*'undefined_one' is undefined",
        r"failed, ignored: Ours \[a, b\]\n  .*gives no host anything to do",
        r"failed: Slip \[a, b\]\n  Slipped\n  Task: .*play.yml.*\nok: Catch \[a, b\]\n  Caught\n",
        r"failed: Stop \[b\]\n  .*'undefined_two' is undefined",
        r"play.yml: changed a, b; rescued a, b; failed on b; could not reach c, d$",
    ],
)
def test_a_users_playbook_has_its_output_once(users_run, pattern):
    assert len(re.findall(pattern, users_run)) == 1, users_run


def test_no_log_hides_values_and_not_the_failure(users_run):
    assert users_run.count("failed, ignored: Hide") == 2
    assert SECRET not in users_run


def test_a_problem_that_a_report_gives_is_not_repeated(controller):
    (controller.folder / "hosts.json").write_text(json.dumps({"ray_head": {"hosts": {"c": {}}}}))
    output = controller.run("ansible-playbook", "meshfleet.compute.verify")
    assert output.count("No route to c") == output.count("Remedy:") == 1, output
    assert lines(output)[-1] == "verify.yml: failed"


def test_hosts_with_the_same_bad_setting_are_refused_together(controller):
    fleet = {"ray_head": {"hosts": {"c": {}}}, "ray_workers": {"hosts": {"d": {}, "e": {}}}}
    (controller.folder / "hosts.json").write_text(json.dumps(fleet))
    output = controller.run("ansible-playbook", "meshfleet.compute.site", "-eray_state=gone")
    assert lines(output)[1].strip().startswith("c, d, e: value of ray_state must be one of")
    assert output.count("Remedy:") == 1, output


def test_the_debugger_prompts_after_the_failure(controller):
    output = controller.play([{"fail": {"msg": "Slipped"}, "debugger": "on_failed"}], hosts="a")
    assert output.index("Slipped") < output.index("(debug)>")


def test_a_pipe_hears_of_a_long_task_and_an_early_failure_while_it_runs(controller):
    task = wait_for_file(controller.folder)
    task["raw"] = "test {{ inventory_hostname }} = a || exit 7; " + task["raw"]
    process = controller.start("ansible-playbook", controller.playbook([task]))
    try:
        heard = ""
        while "failed: Build [b]" not in heard or not re.search(r"running \(\d+ s\): Build \[a", heard):
            line = process.stdout.readline().decode()
            assert line, heard
            heard += line
    finally:
        (controller.folder / "go").touch()
    rest = process.communicate()[0].decode()
    assert lines(rest)[-2:] == ["changed: Build [a]", "play.yml: changed a; failed on b"]
    assert "\x1b" not in heard + rest


def test_a_terminal_has_prompts_and_a_status_line_that_leaves_no_trace(controller):
    tasks = [
        wait_for_file(controller.folder),
        {"pause": {"prompt": "Your name"}, "register": "asked"},
        {"name": "Greet", "debug": {"msg": "Hello {{ asked.user_input }}"}},
    ]
    ours, theirs = pty.openpty()
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
    playbook = controller.playbook(tasks, hosts="a")
    process = controller.start("ansible-playbook", "-K", playbook, wrapper=["setsid", "--ctty"], **streams)
    os.close(theirs)
    heard = ""

    def hear(pattern, typing=b""):
        nonlocal heard
        while not re.search(pattern, heard):
            os.write(ours, typing)
            if select.select([ours], [], [], 0.2)[0]:
                heard += os.read(ours, 4096).decode()

    try:
        hear("BECOME password: ")
        os.write(ours, f"{SECRET}\n".encode())
        hear(r"running \(\d+ s\): Build \[a\]")
    finally:
        (controller.folder / "go").touch()
    hear("Your name:")
    # A pause drops what is typed before it listens, which it does with the terminal in raw mode.
    wait_until(lambda: not termios.tcgetattr(ours)[3] & termios.ICANON, "the prompt")
    hear("Hello", typing=b"Pat\r")
    hear(r"play.yml: .*\n")
    assert process.wait() == 0
    os.close(ours)
    left = [line.rpartition("\r\x1b[K")[2] for line in heard.split("\r\n")]
    assert "changed: Build [a]" in left
    assert "  Hello Pat" in left
    assert not any("running" in line or SECRET in line for line in left)
