"""The agent as a transient unit. systemd removes the unit and its folder when it ends, however it ends."""

from __future__ import annotations

import json
import os
import shutil
import sys
from dataclasses import asdict
from pathlib import Path

from ..._host import zipapp
from ..._host.host import Host, read_text, wait_for
from ..._host.systemd import Unit
from . import agent
from .job import Job, Progress

# A model's unit is meshfleet-llm-NAME, for any name.
UNIT = "meshfleet-supply.service"
FOLDER = Path("/run/meshfleet-supply")
LOG_HINT = f"journalctl -u {UNIT}"
REPORT_SECONDS = 30


def start(host: Host, job: Job, token: str) -> None:
    """The secrets go in a file in memory, which only root can reach and the agent deletes."""
    stop(host)
    FOLDER.mkdir(mode=0o700)
    (FOLDER / "agent.pyz").write_bytes(zipapp.build(agent))
    given = {"job": asdict(job), "token": token, "environment": dict(os.environ)}
    (FOLDER / agent.JOB_FILE).write_text(json.dumps(given))
    properties = [f"RuntimeDirectory={FOLDER.name}", "RuntimeDirectoryMode=0700", "UMask=0022", "LimitCORE=0"]
    command = ["systemd-run", f"--unit={UNIT}", "--description=meshfleet downloads", "--collect", "--quiet"]
    try:
        host.must(
            [
                *command,
                *(f"--property={one}" for one in properties),
                sys.executable,
                "-I",
                FOLDER / "agent.pyz",
                FOLDER,
            ],
            doing=f"start {UNIT}",
            remedy="Mend what systemd names, and run this again.",
        )
    except BaseException:
        shutil.rmtree(FOLDER, ignore_errors=True)
        raise


def stop(host: Host) -> None:
    if FOLDER.exists():
        host.run(["systemctl", "stop", UNIT])
        shutil.rmtree(FOLDER, ignore_errors=True)


def watch(host: Host) -> Progress:
    """It returns when the work is over, or when it is time to show progress."""
    wait_for(lambda: _progress().is_done or not FOLDER.exists(), REPORT_SECONDS, 0.05)
    progress = _progress()
    # An agent that has ended leaves no word. The stage `record_files` sees what it brought.
    return progress if progress.is_done or Unit(host, UNIT).is_active() else Progress(is_done=True)


def _progress() -> Progress:
    return Progress(**json.loads(read_text(FOLDER / agent.PROGRESS_FILE) or "{}"))
