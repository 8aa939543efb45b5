"""`meshfleet jobs`."""

from __future__ import annotations

import argparse
from collections.abc import Mapping
from typing import Any

from .._batch.host_record import HostRecord
from .._host.text import table
from . import finding

EXAMPLES = """
meshfleet jobs
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    finding.add_job(parser, optional=True)


def collect(arguments: argparse.Namespace) -> dict[str, Any]:
    only = str(finding.find_job(arguments.job).path) if arguments.job else None
    entries = HostRecord.of_this_user().jobs().items()
    return {
        "jobs": [{"name": one["name"], "directory": path} for path, one in entries if only in (None, path)]
    }


def show(data: Mapping[str, Any]) -> list[str]:
    return table(["JOB", "FOLDER"], ([job["name"], job["directory"]] for job in data["jobs"]))


def merge(by_host: Mapping[str, Mapping[str, Any]]) -> dict[str, Any]:
    return {"jobs": [{**job, "host": host} for host, data in by_host.items() for job in data["jobs"]]}
