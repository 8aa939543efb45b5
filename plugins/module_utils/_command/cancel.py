"""`meshfleet cancel`: one job, or one of its points."""

from __future__ import annotations

import argparse

from .._batch import cancelling
from . import finding

EXAMPLES = """
meshfleet cancel train             All that runs or waits of this job. Its results stay
meshfleet cancel train rate=0.1    This point alone
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    finding.add_job(parser)
    parser.add_argument("point", metavar="POINT", nargs="?", help="as `meshfleet jobs JOB` lists it")


def run(arguments: argparse.Namespace) -> None:
    folder = finding.find_job(arguments.job)
    job = folder.staged_job()
    # Not by its truth: an empty variable in a user's script must not cancel the whole job.
    if arguments.point is not None:
        point = finding.find_point(folder, job, arguments.point)
        called, was_active = f"{point.name} of {job.name}", cancelling.cancel_point(folder, point)
    else:
        called, was_active = job.name, cancelling.active(folder)
        if was_active:
            cancelling.cancel(folder)
    if was_active:
        print(f"Cancelled {called}. `meshfleet retry {job.name}` runs it again.")
    else:
        print(f"Nothing to cancel: {called} is neither running nor queued.")
