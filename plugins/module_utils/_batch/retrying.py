"""Submitting again what has failed or was cancelled, and the jobs which that has held back.

The run folder's own submit.sh does it, since only the release that staged a job can run it.
"""

from __future__ import annotations

import contextlib
import os
import subprocess
from collections.abc import Iterator
from pathlib import Path

from .._host.problem import Problem
from . import cancellations, cancelling, overview, waiting
from .folder import SUBMIT_SCRIPT, RunFolder
from .job import Job


def retry(folder: RunFolder) -> Iterator[tuple[Job, list[str]]]:
    """Each job that was submitted, with what there is to say."""
    job = folder.staged_job()
    if not cancelling.has_current_driver(folder):
        cancellations.forget(folder)
    yield job, _submit(folder, "--retry-failed")
    others = [(one.folder, one.job) for one in overview.listed() if one.job and one.job.upstream]
    yield from _release(folder, others)


def _release(upstream: RunFolder, jobs: list[tuple[RunFolder, Job]]) -> Iterator[tuple[Job, list[str]]]:
    """A job that needs two of them is held back again until the second has had its turn."""
    for folder, job in jobs:
        if not any(_is_same(upstream.path, path) for path in job.upstream.values()):
            continue
        # Its waiter may be about to hold it back.
        with folder.exclusively():
            is_held_back = waiting.obstacle(folder) is not None
        if is_held_back:
            try:
                said = _submit(folder, *(["--keep-cancelled"] if cancellations.read(folder).points else []))
            except Problem as problem:
                said = [problem.cause, problem.remedy]
            yield job, said
            yield from _release(folder, jobs)


def _submit(folder: RunFolder, *options: str) -> list[str]:
    # The points inherit the user's own variables, which run_command would change.
    done = subprocess.run(
        ["sh", str(folder.path / SUBMIT_SCRIPT), *options],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
    )
    if done.returncode:
        cause, _, remedy = done.stderr.strip().partition("\nRemedy: ")
        raise Problem(cause or f"{SUBMIT_SCRIPT} ended with {done.returncode}.", remedy or "Run batch.yml.")
    return done.stdout.splitlines()


def _is_same(path: Path, other: str) -> bool:
    with contextlib.suppress(OSError):
        return os.path.samefile(path, other)  # noqa: PTH121 (the other is text)
    return False
