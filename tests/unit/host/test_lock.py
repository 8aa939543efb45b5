"""One change to a host at a time. The modules are real processes, and lock a folder of the test's."""

import fcntl
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.lab.layout import REPOSITORY
from tests.lab.shell import wait_until

# It makes the file that it is told to, says so, and ends when its input does.
MODULE = """
import os, sys
from pathlib import Path
from ansible.module_utils.testing import patch_module_args
from ansible_collections.meshfleet.compute.plugins.module_utils._host import entry, lock, stages

folder, name, how = Path(sys.argv[1]), sys.argv[2], sys.argv[3]
lock.folder = lambda: folder

handlers = stages.Handlers()
@handlers.handles(stages.Stage("write", stages.Effect.USER_FILES if how == "batch" else stages.Effect.HOST))
def write(context, _):
    changes = context.changes
    if how == "forks" and os.fork() == 0:
        sys.stdin.read()
        os._exit(0)
    changes.file(folder / f"{name}-first", "")
    print("inside", flush=True)
    if how != "forks":
        sys.stdin.read()
    changes.file(folder / f"{name}-last", "")

arguments = {"stage": "write", "request": '{"request": null}', "home": str(folder / "state")}
with patch_module_args({**arguments, "_ansible_check_mode": how == "check"}):
    entry.serve(handlers)
"""


@pytest.fixture
def start(tmp_path):
    started = []

    def begin(name, how="change"):
        argv = [sys.executable, "-c", MODULE, tmp_path, name, how]
        environment = {**os.environ, "PYTHONPATH": str(REPOSITORY / ".venv/collections")}
        started.append(subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=environment))
        return started[-1]

    yield begin
    for process in started:
        with process:
            process.kill()


def is_inside(process):
    return process.stdout.readline() == b"inside\n"


def is_waiting(process):
    lines = Path("/proc/locks").read_text().splitlines()
    return any("->" in line and str(process.pid) in line.split() for line in lines)


def is_locked(folder):
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    finally:
        os.close(descriptor)
    return False


def test_a_second_change_waits_and_no_ledger_entry_is_lost(tmp_path, start):
    first = start("a")
    assert is_inside(first)
    second = start("b")
    wait_until(lambda: is_waiting(second) or (tmp_path / "b-first").exists(), "the second module")
    assert not (tmp_path / "b-first").exists()
    for process in (first, second):
        process.communicate()
    ours = json.loads((tmp_path / "state/ledger.json").read_text())["path"]
    assert [Path(path).name for path in ours] == ["a-first", "a-last", "b-first", "b-last"]


@pytest.mark.parametrize("how", ["check", "batch"])
def test_check_mode_and_batch_jobs_take_no_lock(tmp_path, start, how):
    assert is_inside(start("a", how))
    assert not is_locked(tmp_path)


def test_a_child_that_outlives_its_module_does_not_keep_the_lock(tmp_path, start):
    assert start("a", "forks").wait() == 0
    assert not is_locked(tmp_path)
