"""What a job owes to its `notify` URL: one notice each time that it comes to rest.

Each notice is the ticket of a process (notifier.py), and gets its event when the job has ended. No work ever
waits for such a ticket. The callers of all that writes here have the folder exclusively.
"""

from __future__ import annotations

import os
import secrets
import socket
import time
from pathlib import Path
from typing import Any

from .._host.problem import Problem
from . import detached, resting, states
from . import folder as files
from .contract import Progress
from .folder import NOTICE, NOTIFY_LOG, RunFolder
from .job import Job
from .table import Table

COUNTS = ("points", "done", "failed", "interrupted", "cancelled", "waiting")
ENDINGS = {"finished": "has finished", "cancelled": "was cancelled", "failed": "has failed"}


def url(folder: RunFolder) -> str:
    """It is not in the Job, which goes to Ray's nodes and is copied into each submission."""
    return str(files.load(_url_file(folder)).get("url", ""))


def store_url(folder: RunFolder, new: str) -> None:
    if new:
        files.replace(_url_file(folder), files.dump({"url": new}).encode(), 0o600)
    else:
        _url_file(folder).unlink(missing_ok=True)


def expect(folder: RunFolder) -> list[str]:
    """The job has work, and its end is to be told. Return any warnings."""
    return _start(folder, None) if url(folder) and not _open(folder) else []


def tell_of_refusal(folder: RunFolder, problem: Problem) -> None:
    """The error is only kept for `meshfleet logs`: its words are another program's, and may hold a secret."""
    files.replace(folder.refusal_log, f"{problem}\n".encode(errors="replace"), 0o600)
    if url(folder) and not _open(folder):
        job = folder.staged_job()
        _start(folder, _event(job, "failed", f"could not be started. {_see('logs', job)}", {}))


def close_if_at_rest(folder: RunFolder) -> None:
    """Also before new work, which would otherwise hide an end that the notifier has yet to see."""
    if not (names := _open(folder)) or folder.is_copy:
        return
    job = folder.staged_job()
    progress = resting.look({job.name: str(folder.path)})[job.name]
    if not progress.can_advance:
        detached.add_to_ticket(folder, names[0], event=_ending(folder, job, progress))


def restart_notifiers(folder: RunFolder) -> None:
    """Those that were killed, as some login nodes do to what runs for long."""
    for name in folder.notices():
        detached.restart(folder, name)


def is_open(folder: RunFolder, name: str) -> bool:
    ticket = files.load(folder.ticket(name))
    return bool(ticket) and "event" not in ticket


def _open(folder: RunFolder) -> list[str]:
    return [name for name in folder.notices() if is_open(folder, name)]


def _start(folder: RunFolder, event: dict[str, Any] | None) -> list[str]:
    name = f"{NOTICE}{secrets.token_hex(8)}"
    lock = folder.locks.take(name)
    assert lock, "the name is new"
    try:
        return detached.start(
            folder,
            name,
            lock,
            python=folder.staged_job().python,
            arguments=["notify", name],
            variables=os.environ,
            log=folder.own / NOTIFY_LOG,
            notes={"event": event} if event else {},
        )[1]
    finally:
        lock.leave_to_child()


def _ending(folder: RunFolder, job: Job, progress: Progress) -> dict[str, Any]:
    state = states.broad(progress) if states.broad(progress) in ENDINGS else "failed"
    details: dict[str, Any] = {name: getattr(progress, name) for name in COUNTS}
    counts = [f"{progress.done:,} of {progress.points:,} done"]
    counts += [f"{details[name]:,} {name}" for name in COUNTS[2:-1] if details[name]]
    text = f"{ENDINGS[state]}: {', '.join(counts)}."
    if progress.stuck_reasons:
        text = f"is stuck in Slurm's queue ({', '.join(progress.stuck_reasons)}): {', '.join(counts)}."
    elif progress.obstacle:
        causes = resting.unfinished(resting.look(job.upstream)).values()
        text = f"is held back: {'; '.join(causes)}." if causes else "could not be started."
    elif state == "failed" and progress.waiting == progress.points:
        text = "could not be started."
    if progress.done and (metric := job.results.get("metric")):
        for point, value in list(Table(folder, job).ranking("").best.items())[:1]:
            details["best"] = {"point": point, "metric": metric, "value": value}
            text += f" Best: {point}, with {metric} {value}."
    if state == "failed":
        text += f" {_see('jobs', job)}"
    return _event(job, state, text, details)


def _event(job: Job, state: str, text: str, details: dict[str, Any]) -> dict[str, Any]:
    """The fields of a webhook.Event, but for its id."""
    host = socket.gethostname()
    return {
        "kind": f"job_{state}",
        "message": f"Job {job.name} on {host} {text}",
        "time": time.time(),
        "details": {"job": job.name, "host": host, "state": state, **details},
    }


def _see(verb: str, job: Job) -> str:
    return f"See: meshfleet {verb} {job.name}"


def _url_file(folder: RunFolder) -> Path:
    return folder.own / "notify.json"
