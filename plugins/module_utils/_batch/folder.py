"""Where a run folder keeps things."""

from __future__ import annotations

import contextlib
import json
import os
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from .._host import stored
from .._host.problem import Problem
from .job import SINGLE, START_TIMES, Job
from .locks import Lock, Locks
from .point_folder import PointFolder
from .points import ONLY_POINT

# Of the files in OWN. Version 1 lacks keys, which have defaults.
VERSION = 2
OWN, FETCH_RECORD = ".meshfleet", ".meshfleet-fetched.json"
MANIFEST, SUBMIT_SCRIPT, TASK_FILE = "manifest.json", "submit.sh", "TaskFile"
TABLE = "results.csv"
# In OWN.
WAITER_LOG, NOTIFY_LOG = "waiter.log", "notify.log"
# In a point's folder, it leads to the results of the jobs upstream.
NEEDS = "needs"
# The names of the notifiers' tickets begin with it.
NOTICE = "notice-"


@dataclass(frozen=True)
class RunFolder:
    path: Path

    @cached_property
    def own(self) -> Path:
        """It marks the folder as ours, and is private since the job's environment may hold secrets."""
        return self.path / OWN

    @cached_property
    def locks(self) -> Locks:
        return Locks(self.own / "locks", self.journal)

    @property
    def journal(self) -> Path:
        return self.own / "summary" / "journal"

    @property
    def job_file(self) -> Path:
        return self.own / "job.json"

    @property
    def driver(self) -> Path:
        return self.own / "driver.pyz"

    @property
    def driver_script(self) -> Path:
        """Starts the driver on a Python that will do."""
        return self.own / "driver.sh"

    @property
    def inputs(self) -> Path:
        return self.own / "inputs"

    @property
    def submissions(self) -> Path:
        """It is there once anything may have run."""
        return self.own / "submissions"

    @property
    def id_file(self) -> Path:
        """Holds the folder's name on Ray's nodes."""
        return self.own / "id"

    @property
    def needs(self) -> Path:
        """The results of the jobs upstream."""
        return self.own / NEEDS

    def ticket(self, name: str) -> Path:
        """Says how to start one of the job's lasting processes again."""
        return self.own / "tickets" / f"{name}.json"

    def tickets(self) -> list[str]:
        """Those of its work."""
        names = (path.stem for path in self.own.glob("tickets/*.json"))
        return sorted(name for name in names if not name.startswith(NOTICE))

    def notices(self) -> list[str]:
        return sorted(path.stem for path in self.own.glob(f"tickets/{NOTICE}*.json"))

    @property
    def refusal_log(self) -> Path:
        """Why its packages could not be installed, or why it could not be submitted, at the last try."""
        return self.own / "refusal.log"

    @property
    def adopted(self) -> Path:
        return self.own / "adopted"

    @property
    def place_file(self) -> Path:
        """Says where the folder was when it was last used."""
        return self.own / "place.json"

    @property
    def is_copy(self) -> bool:
        """Whether its submissions, and its name on Ray's nodes, are still those of another folder."""
        place = load(self.place_file) or {"path": load(self.job_file).get("directory")}
        if not place["path"] or Path(place["path"]).resolve() == self.path.resolve():
            return False
        # A move keeps the inode.
        return place.get("inode") != self.own.stat().st_ino

    def identity(self) -> str:
        """The same by whatever link or host the folder is reached. Empty if it holds no job."""
        try:
            # Opening a file makes an NFS client ask its server.
            with self.job_file.open("rb") as file:
                return f"{self.own.stat().st_ino}-{os.fstat(file.fileno()).st_mtime_ns}"
        except (FileNotFoundError, NotADirectoryError):
            return ""

    def exclusively(self) -> contextlib.AbstractContextManager[Lock | None]:
        """Staging, submitting and cancelling take turns."""
        return self.locks.holding("the job", wait=True)

    def stored_job(self) -> Job | None:
        values = load(self.job_file)
        return Job(**values) if values else None

    def staged_job(self) -> Job:
        if job := self.stored_job():
            return job
        raise Problem(f"{self.path} holds no job that was staged to the end.", "Run batch.yml.")

    def points(self, job: Job) -> Path:
        return self.path / "engine" if job.layout == START_TIMES else self.path

    def point(self, job: Job, name: str) -> PointFolder:
        return PointFolder(self.path if job.layout == SINGLE else self.points(job) / name, name, self.locks)

    def existing_points(self, job: Job) -> list[PointFolder]:
        """Also those that the sweep has lost."""
        names = [ONLY_POINT] if job.layout == SINGLE else [path.name for path in self.points(job).glob("*")]
        return [point for name in names if (point := self.point(job, name)).path.is_dir()]


def top_names(job: Job) -> set[str]:
    """What a point shares its folder with, if that is the run folder."""
    return {OWN, MANIFEST, SUBMIT_SCRIPT} if job.layout == SINGLE else set()


def load(path: Path) -> dict[str, Any]:
    return stored.load(path, version=VERSION, oldest=1)


def save(path: Path, document: dict[str, Any]) -> None:
    replace(path, dump(document).encode())


def dump(document: dict[str, Any]) -> str:
    return stored.dump(document, version=VERSION)


def dump_compactly(document: dict[str, Any]) -> bytes:
    """For a million entries, which take several times as long to indent."""
    return json.dumps({"version": VERSION, **document}).encode()


def replace(path: Path, content: bytes, mode: int = 0o666) -> None:
    """Unlike our system files, these follow the user's umask and the folder's group and ACL."""
    scratch = path.with_name(f"{OWN}-new")
    scratch.unlink(missing_ok=True)
    with os.fdopen(os.open(scratch, os.O_WRONLY | os.O_CREAT, mode), "wb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
    scratch.replace(path)
