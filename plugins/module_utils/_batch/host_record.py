"""The record of a user's jobs on this host. A job's state is only in its run folder."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .._host import stored, user_state
from .._host.host import Host
from .._host.problem import Problem
from . import boot
from . import folder as files
from .folder import RunFolder
from .locks import Locks

VERSION = 1
# How long a report waits for a run folder's file system.
LOOK_SECONDS = 5


@dataclass(frozen=True)
class HostRecord:
    path: Path

    @classmethod
    def of_this_user(cls) -> HostRecord:
        return cls(user_state.folder())

    @property
    def shares_file(self) -> Path:
        self._make()
        return self.path / "shares"

    def jobs(self) -> dict[str, dict[str, Any]]:
        """By run folder: the `name`, the `scheduler`, and whether it `resumes` at boot."""
        return dict(self._load().get("jobs", {}))

    def other_hosts(self) -> list[str]:
        """Those that share this home, and have a record of their own."""
        return sorted(file.parent.name for file in self.path.parent.glob("*/jobs.json") if file != self._file)

    def update(self, folders: Iterable[RunFolder], python: Sequence[str] = ()) -> list[str]:
        """Enter these jobs as they are now, and return any warnings. `python` resumes them at boot."""
        try:
            self._make()
            with Locks(self.path / "locks").holding("the record", wait=True):
                return self._update(list(folders), python)
        except (OSError, Problem) as error:
            return [f"Jobs will not carry on after a reboot, since {self.path} cannot be used: {error}"]

    def enter(self, folder: RunFolder) -> RunFolder:
        """List a folder that the user has named. Return it by the path that batch.yml uses, if it is there.

        Its work may be that of another host, so this never makes it resume here.
        """
        job = folder.staged_job()
        if (usual := RunFolder(Path(job.directory))).path.resolve() == folder.path.resolve():
            folder = usual
        with contextlib.suppress(OSError):
            self._make()
            with Locks(self.path / "locks").holding("the record", wait=True):
                record: dict[str, Any] = {"jobs": {}, "boot": None, **self._load()}
                if str(folder.path) not in record["jobs"]:
                    entry = {"name": job.name, "scheduler": job.scheduler, "resumes": False}
                    record["jobs"][str(folder.path)] = entry
                    files.replace(self._file, stored.dump(record, version=VERSION).encode())
        return folder

    def _update(self, folders: list[RunFolder], python: Sequence[str]) -> list[str]:
        before, warnings = self._load(), list[str]()
        jobs, trees = dict(before.get("jobs", {})), {folder.path.parts[:2] for folder in folders}
        # Elsewhere a look could hang, on a share whose server sleeps.
        for path in [path for path in jobs if Path(path).parts[:2] in trees]:
            if _is_deleted(Path(path), jobs[path]["resumes"]):
                del jobs[path]
        for folder in folders:
            jobs.pop(str(folder.path), None)
            if job := folder.stored_job():
                resumes = bool(folder.tickets() or folder.notices())
                entry = {"name": job.name, "scheduler": job.scheduler, "resumes": resumes}
                jobs[str(folder.path)] = entry
        hook = boot.Hook(**before["boot"]) if before.get("boot") else None
        resuming = [folder for folder in folders if jobs.get(str(folder.path), {}).get("resumes")]
        if python and resuming and not hook:
            # A copy, which can still tidy up when the run folder has gone.
            files.replace(self._driver, resuming[0].driver.read_bytes())
            command = [*python, "-I", str(self._driver), str(self.path), "boot"]
            hook, warnings = boot.install(Host(), command)
        is_needed = any(entry["resumes"] for entry in jobs.values())
        after = {"jobs": jobs, "boot": vars(hook) if hook and is_needed else None}
        if not (hook and is_needed):
            self._driver.unlink(missing_ok=True)
        if after != before:
            files.replace(self._file, stored.dump(after, version=VERSION).encode())
        if hook and not is_needed:
            boot.remove(Host(), hook)
        return warnings

    @property
    def _file(self) -> Path:
        return self.path / "jobs.json"

    @property
    def _driver(self) -> Path:
        return self.path / "driver.pyz"

    def _load(self) -> dict[str, Any]:
        return stored.load(self._file, version=VERSION)

    def _make(self) -> None:
        self.path.mkdir(mode=0o700, parents=True, exist_ok=True)


def no_answer(directory: str) -> Problem:
    return Problem(
        f"{directory} did not answer within {LOOK_SECONDS} s.", "Wake the server of its file system."
    )


def _is_deleted(directory: Path, resumes: bool) -> bool:
    """A job that is to be resumed may only be on a file system that is not mounted."""
    # These never raise.
    return not os.path.isdir(RunFolder(directory).own) and (not resumes or os.path.isdir(directory.parent))  # noqa: PTH112
