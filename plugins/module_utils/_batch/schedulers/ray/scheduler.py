"""Running a job on the Ray cluster of which this host is a node."""

from __future__ import annotations

import ctypes
import math
import os
import signal
import subprocess
import time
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
from ..base import Scheduler, detach, raise_open_file_limit
from . import ahead, offers

RECALL_SECONDS = 120
PR_SET_PDEATHSIG = 1
# A driver would retry a dead head for many minutes.
HEAD_SECONDS = 30
FIRST_PAUSE, LONGEST_PAUSE = 1.0, 15.0


class RayScheduler(Scheduler):
    def check_placement(self, folder: RunFolder, example: Recipe) -> list[str]:
        shown = run_command(_on_ray(folder, example.job, "nodes"), timeout=HEAD_SECONDS)
        if not shown.ok:
            raise Problem(f"The Ray head does not answer: {shown.complaint[-300:]}", "Run site.yml.")
        return offers.check(example.job, shown.stdout)

    def check(self, folder: RunFolder, example: Recipe) -> dict[str, str]:
        """The driver checks on each node, since this host need not run any point."""
        return dict(os.environ)

    def start(self, submission: Submission, lock: Lock, variables: Mapping[str, str]) -> None:
        process = detach(submission, lock, variables)
        if not submission.has("attended"):
            return
        wait_for(lambda: submission.has("ready") or process.poll() is not None, math.inf, 0.02)
        if not submission.has("ready"):
            output = " ".join(redaction.tail(submission.job, submission.log))
            raise submission.problem() or Problem(f"Could not start on Ray: {output}", "Run status.yml.")

    def serve(self, submission: Submission, arguments: list[str]) -> bool:
        """Ray ends a driver that loses its head or its node, so this process starts one after another."""
        raise_open_file_limit()
        folder, job, pause = submission.folder, submission.job, FIRST_PAUSE
        is_head_up = submission.has("attended") and not submission.has("ready")
        while True:
            if is_head_up or run_command(_on_ray(folder, job, "nodes"), timeout=HEAD_SECONDS).ok:
                submission.say_why_it_waits("")
                has_ended = _call_as_a_part_of_us(_on_ray(folder, job, "drive", submission.token))
                is_refused = submission.has("attended") and not submission.has("ready")
                if has_ended or is_refused or submission.problem():
                    return True
            submission.say_why_it_waits("Ray's head does not answer")
            if submission.is_cancelled():
                return True
            time.sleep(pause)
            is_head_up, pause = False, min(LONGEST_PAUSE, 1.3 * pause)

    def has_orphans(self, submission: Submission) -> bool:
        """Its driver died while its points ran."""
        points = (submission.folder.point(submission.job, name) for name in submission.points())
        return not submission.is_cancelled() and any(point.state() == INTERRUPTED for point in points)

    def stop_orphans(self, submission: Submission) -> None:
        folder = submission.folder
        job = folder.staged_job()
        is_up = run_command(_on_ray(folder, job, "nodes"), timeout=HEAD_SECONDS).ok
        if (
            not is_up
            or not run_command(_on_ray(folder, job, "recall", submission.token), timeout=RECALL_SECONDS).ok
        ):
            raise Problem(f"Ray cannot be told to stop job {job.name}.", "Run status.yml.")


def _call_as_a_part_of_us(argv: list[str]) -> bool:
    """It dies with this process, which holds the submission's lock. Return whether it succeeded."""
    prctl = ctypes.CDLL(None).prctl
    return not subprocess.call(
        argv, preexec_fn=lambda: prctl(PR_SET_PDEATHSIG, ctypes.c_ulong(signal.SIGKILL))
    )


def install_ahead(folder: RunFolder, job: Job) -> None:
    """Raise if no node can install the job's packages. Submitting reports a head that is down."""
    if run_command(_on_ray(folder, job, "nodes"), timeout=HEAD_SECONDS).ok:
        printed = run_command(_on_ray(folder, job, "install"), timeout=None).stdout
        if problem := ahead.refusal(printed):
            raise problem


def _on_ray(folder: RunFolder, job: Job, *arguments: str) -> list[str]:
    """The driver's command line, on the fleet's Python."""
    launcher = next((path for path in job.ray_launchers if Path(path).is_file()), None)
    if not launcher:
        raise Problem(
            f"Job {job.name} is for Ray, and this host is not a node of the cluster.",
            "Put one of the Ray hosts in the group batch, and run site.yml first.",
        )
    return [launcher, "python", "-I", str(folder.driver), str(folder.path), *arguments]
