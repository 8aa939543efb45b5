"""`meshfleet retry`: what has failed, was interrupted or was cancelled in one job."""

from __future__ import annotations

import argparse

from .._batch import retrying
from .._host.text import printable
from . import finding

EXAMPLES = """
meshfleet retry train    Its points that are not done, running or queued, and the jobs that it held back
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    finding.add_job(parser)


def run(arguments: argparse.Namespace) -> None:
    for job, said in retrying.retry(finding.find_job(arguments.job)):
        for line in said:
            print(printable(f"{job.name}: {line}"), flush=True)
