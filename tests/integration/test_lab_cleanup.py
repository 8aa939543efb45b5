"""The lab cleans up after an interrupted run. This runs outside the lab, as root."""

import contextlib
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from tests.lab.layout import REPOSITORY, STATE
from tests.lab.shell import run, wait_until

LAB = [sys.executable, "-m", "tests.lab", "run"]


def lab_processes():
    found = []
    for file in Path("/proc").glob("[0-9]*/cmdline"):
        with contextlib.suppress(OSError):
            found.append(file.read_bytes().decode(errors="replace"))
    return [line for line in found if f"{STATE}/" in line]


@pytest.mark.parametrize("interruption", [signal.SIGTERM, signal.SIGKILL])
def test_an_interrupted_run_leaves_nothing_behind(interruption):
    script = "python -m tests.lab create head; echo booted; sleep 600"
    with subprocess.Popen([*LAB, "sh", "-ec", script], cwd=REPOSITORY, stdout=subprocess.PIPE) as lab:
        assert lab.stdout.readline() == b"booted\n"
        assert any("systemd-nspawn" in line for line in lab_processes())
        lab.send_signal(interruption)
    wait_until(lambda: not lab_processes(), "the lab's processes to end")
    assert str(STATE) not in Path("/proc/mounts").read_text()
    if interruption == signal.SIGKILL:
        # Nothing could remove the files then, so the next run does.
        assert run(*LAB, "ip", "route", "show", "default", cwd=REPOSITORY) == ""
    assert not STATE.exists()
