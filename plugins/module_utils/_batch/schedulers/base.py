"""What every scheduler does with a submission. submit.py has the list of them."""

from __future__ import annotations

import abc
import contextlib
import resource
import subprocess
from collections.abc import Mapping

from .. import detached, shell
from ..folder import RunFolder
from ..locks import Lock
from ..recipe import Recipe
from ..submissions import Submission


class Scheduler(abc.ABC):
    @abc.abstractmethod
    def check_placement(self, folder: RunFolder, example: Recipe) -> list[str]:
        """Refuse a job that no host can ever run. Return any warnings."""

    def check(self, folder: RunFolder, example: Recipe) -> dict[str, str]:
        """Refuse a job whose setup or command could not run. Return the variables for `start`."""
        shell.prepare(example.job, folder.inputs)
        variables = shell.environment(example, folder.inputs)
        shell.check(example, folder.inputs, variables)
        return variables

    @abc.abstractmethod
    def start(self, submission: Submission, lock: Lock, variables: Mapping[str, str]) -> None:
        """Hand the points over. If that takes a process of ours, `detach` one."""

    @abc.abstractmethod
    def serve(self, submission: Submission, arguments: list[str]) -> bool:
        """The work of that process, which may be started again after a reboot. Return whether it is over."""

    def cancel(self, submission: Submission) -> None:  # noqa: B027 (our own processes obey the mark)
        """Take back a submission that has just been marked as cancelled."""

    def cancel_point(self, submission: Submission, name: str) -> None:  # noqa: B027 (likewise)
        """Take back a point that has just been listed among the cancellations."""

    def has_orphans(self, submission: Submission) -> bool:
        """Whether points may still run on other hosts, though the submission is over."""
        return False

    def stop_orphans(self, submission: Submission) -> None:  # noqa: B027 (most have none)
        """Only if `has_orphans`."""


def detach(
    submission: Submission, lock: Lock, variables: Mapping[str, str], *arguments: str
) -> subprocess.Popen[bytes]:
    """Start a process that calls `serve`. It holds the submission's lock for as long as it lives."""
    process, warnings = detached.start(
        submission.folder,
        submission.token,
        lock,
        python=submission.job.python,
        arguments=["serve", submission.token, *arguments],
        variables=variables,
        log=submission.log,
    )
    for warning in warnings:
        submission.warn(warning)
    return process


def raise_open_file_limit() -> None:
    """Every running point holds a few files open, and the usual limit is 1,024."""
    with contextlib.suppress(ValueError, OSError):
        most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
        resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
