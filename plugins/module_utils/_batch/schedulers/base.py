"""What every scheduler does with a submission. submit.py has the list of them."""

from __future__ import annotations

import abc
import contextlib
import os
import resource
import subprocess
from collections.abc import Mapping

from .. import shell
from ..folder import RunFolder
from ..locks import Lock
from ..recipe import Recipe
from ..submissions import Submission

LOCK_VARIABLE = "MESHFLEET_LOCK"


class Scheduler(abc.ABC):
    def check(self, folder: RunFolder, example: Recipe) -> dict[str, str]:
        """Refuse a job that could not run, before it is submitted. Return the variables for `start`."""
        variables = shell.environment(example, folder.inputs)
        shell.check(example, folder.inputs, variables)
        return variables

    @abc.abstractmethod
    def start(self, submission: Submission, lock: Lock, variables: Mapping[str, str]) -> None:
        """Hand the points over. If that takes a process of ours, `detach` one."""

    @abc.abstractmethod
    def serve(self, submission: Submission, arguments: list[str]) -> None:
        """The work of that process."""

    def cancel(self, submission: Submission) -> None:  # noqa: B027 (our own processes obey the mark)
        """Take back a submission that has just been marked as cancelled."""

    def has_orphans(self, submission: Submission) -> bool:
        """Whether points may still run on other hosts, though the submission is over."""
        return False

    def stop_orphans(self, submission: Submission) -> None:  # noqa: B027 (most have none)
        """Only if `has_orphans`."""


def driver_command(python: list[str], submission: Submission, verb: str, *arguments: str) -> list[str]:
    folder = submission.folder
    return [*python, "-I", str(folder.driver), str(folder.path), verb, submission.token, *arguments]


def detach(
    python: list[str], submission: Submission, lock: Lock, variables: Mapping[str, str], *arguments: str
) -> subprocess.Popen[bytes]:
    """Start a process that calls `serve`. It holds the submission's lock for as long as it lives."""
    with submission.log.open("ab") as log:
        return subprocess.Popen(
            driver_command(python, submission, "serve", *arguments),
            cwd=submission.path,
            env={**variables, LOCK_VARIABLE: str(lock.descriptor)},
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            pass_fds=[lock.descriptor],
            start_new_session=True,
        )


def keep_lock_from_children() -> None:
    """In a detached process. The submission then ends with it, whatever Ray leaves behind."""
    os.set_inheritable(int(os.environ.pop(LOCK_VARIABLE)), False)


def raise_open_file_limit() -> None:
    """Every running point holds a few files open, and the usual limit is 1,024."""
    with contextlib.suppress(ValueError, OSError):
        most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
        resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
