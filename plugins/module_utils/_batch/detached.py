"""A job's lasting processes: its drivers, its notifiers, and the one that waits for the jobs upstream.

Each holds a lock of its own name, and has a ticket that says how to start it again. It gives the ticket up
when its work is over, so a ticket without a lock is work that a reboot has cut short.
"""

from __future__ import annotations

import os
import re
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from .._host import user_state
from .._host.host import wait_for
from . import folder as files
from .folder import RunFolder
from .host_record import HostRecord
from .locks import Lock

LOCK_VARIABLE = "MESHFLEET_LOCK"
# They describe a login that does not outlast a reboot.
OF_A_SESSION = re.compile(r"SSH_.*|XDG_SESSION_.*|DBUS_SESSION_BUS_ADDRESS")
# For a run folder on a file system that is mounted late.
MOUNT_SECONDS = 600


def start(
    folder: RunFolder,
    name: str,
    lock: Lock,
    *,
    python: Sequence[str],
    arguments: Sequence[str],
    variables: Mapping[str, str],
    log: Path,
    notes: Mapping[str, object] | None = None,
) -> tuple[subprocess.Popen[bytes], list[str]]:
    """Start the driver with these arguments. Return it, and any warnings. `notes` go in its ticket."""
    record = HostRecord.of_this_user()
    variables = {**variables, user_state.VARIABLE: str(record.path)}
    ticket = {"python": list(python), "arguments": list(arguments), "log": str(log.relative_to(folder.path))}
    # With the variables, or a point might find another `python` on its PATH after the reboot.
    lasting = {key: value for key, value in variables.items() if not OF_A_SESSION.fullmatch(key)}
    folder.ticket(name).parent.mkdir(exist_ok=True)
    add_to_ticket(folder, name, **ticket, **(notes or {}), variables=lasting)
    warnings = record.update([folder], python)
    return _spawn(folder, lock, {**ticket, "variables": variables}), warnings


def add_to_ticket(folder: RunFolder, name: str, **notes: object) -> None:
    ticket = folder.ticket(name)
    files.replace(ticket, files.dump({**files.load(ticket), **notes}).encode(), 0o600)


def keep_lock_from_children() -> Lock:
    """In a detached process. Its work then ends with it, whatever Ray leaves behind."""
    lock = Lock(int(os.environ.pop(LOCK_VARIABLE)))
    os.set_inheritable(lock.descriptor, False)
    return lock


def give_up_ticket(folder: RunFolder, name: str) -> None:
    folder.ticket(name).unlink(missing_ok=True)
    HostRecord.of_this_user().update([folder])


def resume(folder: RunFolder) -> None:
    """Start again what was cut short."""
    if not (job := folder.stored_job()) or folder.is_copy:
        return
    # First, or this job would find them at rest.
    for directory in job.upstream.values() if folder.tickets() else ():
        resume(RunFolder(Path(directory)))
    with folder.exclusively():
        for name in [*folder.tickets(), *folder.notices()]:
            restart(folder, name)


def restart(folder: RunFolder, name: str) -> None:
    """Unless it runs. The caller has the folder exclusively."""
    if lock := folder.locks.take(name):
        if ticket := files.load(folder.ticket(name)):
            _spawn(folder, lock, ticket)
        lock.leave_to_child()


def resume_all(record: HostRecord) -> None:
    """At boot."""
    folders = [RunFolder(Path(path)) for path, entry in record.jobs().items() if entry["resumes"]]
    missing = list(folders)

    def resume_those_that_are_there() -> bool:
        for folder in [folder for folder in missing if folder.job_file.exists()]:
            missing.remove(folder)
            try:
                resume(folder)
            except Exception as error:
                print(f"{folder.path} cannot be resumed: {error}", flush=True)
        return not missing

    wait_for(resume_those_that_are_there, MOUNT_SECONDS, 2)
    record.update(folders)


def _spawn(folder: RunFolder, lock: Lock, ticket: Mapping[str, Any]) -> subprocess.Popen[bytes]:
    log = folder.path / ticket["log"]
    with log.open("ab") as file:
        return subprocess.Popen(
            [*ticket["python"], "-I", str(folder.driver), str(folder.path), *ticket["arguments"]],
            cwd=log.parent,
            env={**ticket["variables"], LOCK_VARIABLE: str(lock.descriptor)},
            stdin=subprocess.DEVNULL,
            stdout=file,
            stderr=file,
            pass_fds=[lock.descriptor],
            start_new_session=True,
        )
