"""Running a job on the Ray cluster of which this host is a node."""

from __future__ import annotations

import math
import os
from collections.abc import Mapping
from pathlib import Path

from ...._host.host import run_command, wait_for
from ...._host.problem import Problem
from ... import redaction
from ...folder import RunFolder
from ...job import Job
from ...locks import Lock
from ...point_folder import INTERRUPTED
from ...recipe import Recipe
from ...submissions import Submission
from ..base import Scheduler, detach, driver_command, raise_open_file_limit
from . import driver
from .fleet import Fleet

RECALL_SECONDS = 120


class RayScheduler(Scheduler):
    def check(self, folder: RunFolder, example: Recipe) -> dict[str, str]:
        """The driver checks on each node, since this host need not run any point."""
        return dict(os.environ)

    def start(self, submission: Submission, lock: Lock, variables: Mapping[str, str]) -> None:
        process = detach(_python(submission.job), submission, lock, variables)
        wait_for(lambda: submission.has("ready") or process.poll() is not None, math.inf, 0.05)
        if not submission.has("ready"):
            output = " ".join(redaction.tail(submission.job, submission.log))
            raise submission.problem() or Problem(f"Could not start on Ray: {output}", "Run status.yml.")

    def serve(self, submission: Submission, arguments: list[str]) -> None:
        raise_open_file_limit()
        driver.drive(submission)

    def has_orphans(self, submission: Submission) -> bool:
        """Its driver died while its points ran."""
        points = (submission.folder.point(submission.job, name) for name in submission.points())
        return not submission.is_cancelled() and any(point.state() == INTERRUPTED for point in points)

    def stop_orphans(self, submission: Submission) -> None:
        job = submission.folder.staged_job()
        if not run_command(driver_command(_python(job), submission, "recall"), timeout=RECALL_SECONDS).ok:
            raise Problem(f"Ray cannot be told to stop job {job.name}.", "Run status.yml.")


def recall(submission: Submission) -> None:
    """The work of `stop_orphans`, which needs the fleet's Python."""
    Fleet(submission, submission.folder.driver.read_bytes()).stop_points()


def _python(job: Job) -> list[str]:
    launcher = next((path for path in job.ray_launchers if Path(path).is_file()), None)
    if not launcher:
        raise Problem(
            f"Job {job.name} is for Ray, and this host is not a node of the cluster.",
            "Put one of the Ray hosts in the group batch, and run site.yml first.",
        )
    # A driver would retry a dead head for many minutes.
    health = run_command([launcher, "ray", "health-check"], timeout=30)
    if not health.ok:
        raise Problem(f"The Ray head does not answer: {health.complaint}", "Run site.yml.")
    return [launcher, "python"]
