"""bin/meshfleet, over real SSH and sudo."""

import json
import shlex
import signal
import subprocess

import pytest

from tests.integration.ray_steps import wait_until_whole
from tests.integration.steps import Fleet, attempt, on, put, try_on
from tests.lab import machines
from tests.lab.layout import REPOSITORY, STATE
from tests.lab.shell import wait_until
from tests.unit.command.controller import heed_ctrl_c

fleet = Fleet("every_day")
MESHFLEET = [REPOSITORY / "bin/meshfleet", "-i", REPOSITORY / "extensions/molecule/every_day/inventory"]
AWKWARD = "it's $HOME; `id`!"


def meshfleet(*words):
    return attempt([*MESHFLEET, *words])


def report(*words):
    done = subprocess.run([*MESHFLEET, *words, "--json"], capture_output=True, check=True, timeout=120)
    return json.loads(done.stdout)


def states():
    return {host["host"]: host["state"] for host in report("top")["hosts"]}


def test_a_job_is_watched_cancelled_and_retried_from_the_controller():
    job = {
        "name": "from-afar",
        "directory": f"runs/{AWKWARD}",
        "command": ["sh", "-c", "echo began $0; sleep 600", "{n}"],
    }
    job |= {"sweep": {"n": [1]}, "scheduler": "ray", "state": "submitted"}
    fleet.play("batch", batch_jobs=[job]).succeeded()

    def state():
        (found,) = report("jobs", f"runs/{AWKWARD}", "--host=tailnet")["jobs"]
        assert found["host"] == "head"
        return found["state"]

    follower = subprocess.Popen(
        [*MESHFLEET, "logs", "from-afar", "-f"], stdout=subprocess.PIPE, text=True, preexec_fn=heed_ctrl_c
    )
    assert follower.stdout.readline() == "began 1\n"
    following = "pgrep -f '[l]ogs from-afar'"
    try_on("head", following).succeeded()
    follower.send_signal(signal.SIGINT)
    assert follower.wait(60) == 130
    wait_until(lambda: try_on("head", following).status == 1, "the end of the command on the host", 20)
    assert state() == "running"

    meshfleet("cancel", "from-afar").succeeded()
    wait_until(lambda: state() == "cancelled", "the cancellation")
    meshfleet("retry", "from-afar").succeeded()
    wait_until(lambda: state() == "running", "the second try")
    meshfleet("cancel", "from-afar").succeeded()
    meshfleet("cancel", "from-afra", "--host=tailnet").failed("Did you mean from-afar?")
    on("head", f"rm -r {shlex.quote(job['directory'])}")


def test_a_sleeping_host_is_named_though_its_connection_is_open():
    assert report("top")["unanswered"] == []
    with machines.suspended("laptop"):
        found = report("top")
    wait_until_whole(["head", "laptop"])
    assert [problem["host"] for problem in found["unanswered"]] == ["laptop"]
    assert [host["host"] for host in found["hosts"] if host["measured_by"] == "host"] == ["head"]


def test_pause_uses_sudo():
    meshfleet("pause").failed("needs a host")
    meshfleet("pause", "laptop").succeeded().says("paused")
    assert states() == {"head": "up", "laptop": "paused"}
    meshfleet("resume", "laptop").succeeded()
    assert states() == {"head": "up", "laptop": "up"}


@pytest.fixture
def sam():
    """An account whose sudo wants a password."""
    on("laptop", "sudo useradd --create-home sam && echo 'sam:open sesame' | sudo chpasswd")
    put("laptop", "/etc/sudoers.d/sam", "sam ALL=(ALL) ALL\n", "440")
    yield "--user=sam"
    on("laptop", "sudo meshfleet resume; sudo rm /etc/sudoers.d/sam; sudo userdel --force --remove sam")


def test_sudos_password_is_used_only_where_it_is_needed(sam):
    def with_password(text):
        (STATE / "password.json").write_text(json.dumps({"ansible_become_password": text}))
        return f"-e@{STATE}/password.json"

    meshfleet("top", "--host=laptop", sam, with_password("{{ undefined }}")).succeeded()
    meshfleet("pause", "laptop", sam).failed("sudo refused", "-K")
    meshfleet("pause", "laptop", sam, with_password("wrong")).failed("sudo refused")
    assert states()["laptop"] == "up"
    assert "sesame" not in meshfleet("pause", "laptop", sam, with_password("open sesame")).succeeded().text
    assert states()["laptop"] == "paused"
    assert "sesame" not in on("laptop", "sudo journalctl --output=cat")
