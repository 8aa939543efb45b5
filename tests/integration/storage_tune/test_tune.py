"""Real Ray Tune on two hosts, in a folder that the user has mounted on both."""

import json
import subprocess

from ansible_collections.meshfleet.compute.plugins.module_utils._host.access import Access
from tests.integration.steps import Fleet, on, put, saved, try_on
from tests.lab import machines
from tests.lab.layout import REPOSITORY, STATE
from tests.lab.shell import wait_until

fleet = Fleet("storage_tune")
HOSTS = ["head", "server"]
PATH = "/mnt/our share"
# The same folder, from outside the hosts.
FOLDER = STATE / "share"
IN_A_TASK = b"""
import os, ray
print(ray.get(ray.remote(lambda: os.environ.get("MESHFLEET_SHARED")).remote()))
"""


def reports(trial):
    return [json.loads(line) for line in (trial / "result.json").read_text().splitlines()]


def test_a_share_in_which_tune_would_fail_is_refused():
    FOLDER.mkdir()
    FOLDER.chmod(0o777)
    machines.create(HOSTS, binds={FOLDER: PATH})
    fleet.play("site").failed("cannot change a file that", "give it a default ACL")
    assert on("server", "meshfleet-run sh -c 'echo ${MESHFLEET_SHARED-unset}'") == "unset"
    assert list(FOLDER.iterdir()) == []


def test_tasks_and_the_launcher_get_the_mended_share():
    Access(0o777, shared_below=True).apply(FOLDER)
    fleet.play("site").succeeded()
    assert on("server", "meshfleet-run printenv MESHFLEET_SHARED") == PATH
    assert on("server", "meshfleet-run python - 2>/dev/null", IN_A_TASK) == PATH
    assert not fleet.play("site").succeeded().changed


def test_batch_points_get_it():
    write = ["sh", "-c", 'echo > "$MESHFLEET_SHARED/$0"']
    jobs = [
        {"name": kind, "directory": kind, "command": [*write, kind], "scheduler": kind, "state": "finished"}
        for kind in ("local", "ray")
    ]
    fleet.play("batch", batch_jobs=jobs).succeeded()
    assert {file.name for file in FOLDER.iterdir()} == {"local", "ray"}


def test_tune_saves_checkpoints_until_it_is_interrupted():
    put("head", "/home/pat/tune.py", (REPOSITORY / "examples/tune.py").read_text())
    command = "echo $$ > pid; exec meshfleet-run tune.py 2 > first.log 2>&1"
    with subprocess.Popen(machines.ssh_command("head", command), stdin=subprocess.DEVNULL) as driver:
        wait_until(
            lambda: driver.poll() is not None or len(list(FOLDER.glob("example/*/checkpoint_000001"))) == 2,
            "two checkpoints of each trial",
        )
        assert driver.poll() is None, on("head", "cat first.log")
        on("head", "kill -INT $(cat pid)")


def test_tune_resumes_from_its_checkpoints_and_finishes_on_both_hosts():
    trials = sorted(FOLDER.glob("example/train_*"))
    assert all(2 <= len(reports(trial)) < 6 for trial in trials)
    try_on("head", "meshfleet-run tune.py").succeeded().says("Best rate: 0.5, after 6 steps")
    assert sorted(FOLDER.glob("example/train_*")) == trials
    for trial in trials:
        steps = [report["step"] for report in reports(trial)]
        assert (steps.count(1), steps[-1]) == (1, 6)
    assert {report["hostname"] for trial in trials for report in reports(trial)} == set(HOSTS)


def test_a_share_that_is_not_mounted_is_not_offered_or_written_to():
    on("server", f"sudo umount '{PATH}'; sudo chmod 777 '{PATH}'")
    try_on("server", "meshfleet-run printenv MESHFLEET_SHARED").failed("nothing is mounted at")
    fleet.play("verify", "--tags=storage").failed("server: The shared folder /mnt/our share is not there")
    assert saved("verify", "storage_proof")[0]["head"]["state"] == "shares"
    assert on("server", f"ls -A '{PATH}'") == ""


def test_teardown_leaves_the_users_share_as_it_is():
    before = sorted(FOLDER.rglob("*"))
    fleet.play("teardown").succeeded()
    assert sorted(FOLDER.rglob("*")) == before
    assert on("head", "sudo find /var/lib /srv -maxdepth 1 -name meshfleet") == ""
