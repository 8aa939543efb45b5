from __future__ import annotations

import math
import tempfile
import time
from pathlib import Path
from typing import ClassVar

from ..module_utils._batch.status import can_advance
from ..module_utils._host.problem import Problem
from ..plugin_utils._action import Values
from ..plugin_utils._batch import report, transfer
from ..plugin_utils._batch_action import BatchAction

# Between two lines of progress: short at first, for a job that is.
FIRST_PAUSE = 3
LONGEST_PAUSE = 60
MOST_SHOWN = 5


class ActionModule(BatchAction):
    SPEC: ClassVar[Values] = {
        "settings": {"type": "dict", "required": True},
        "python": {"type": "dict", "required": True},
        "jobs": {"type": "list", "elements": "dict", "required": True},
        "unfit": {"type": "dict", "default": {}},
    }

    def work(self, arguments: Values) -> Values:
        jobs = [dict(job) for job in arguments["jobs"]]
        fetched = {}
        if not self._task.check_mode:
            self._wait([job for job in jobs if job["wanted"] == "finished" and can_advance(job)])
            fetched = {job["name"]: self._fetch(job) for job in jobs if _has_to_fetch(job)}
        _refuse_gaps(fetched)
        changed = any(one.changed for one in fetched.values())
        return {"changed": changed, "jobs": jobs, "unfit": arguments["unfit"]}

    def _wait(self, jobs: list[Values]) -> None:
        deadline = time.monotonic() + (self.settings["wait_timeout"] or math.inf)
        pause, shown = float(FIRST_PAUSE), set[str]()
        while jobs and (left := deadline - time.monotonic()) > 0:
            result = self.module(
                "batch_progress", directories=[job["directory"] for job in jobs], wait=min(pause, left)
            )
            for job, state in zip(jobs, result["jobs"]):
                job.update(state)
            lines = {report.progress(job) for job in jobs if job["staged"]}
            for line in sorted(lines - shown):
                self._display.display(f"{self.host}: {line}")
            jobs, shown, pause = (
                [job for job in jobs if can_advance(job)],
                lines,
                min(LONGEST_PAUSE, pause * 1.3),
            )

    def _fetch(self, job: Values) -> transfer.Fetched:
        results, remote = (
            transfer.Results(Path(job["fetch_to"]), job["owner"]),
            self.remote_scratch("results.tar"),
        )
        with tempfile.TemporaryDirectory() as folder:
            archive = Path(folder, "results.tar")

            def ask(fetched: dict[str, str]) -> tuple[Values, Path]:
                reply = self.module("batch_pack", directory=job["directory"], fetched=fetched, archive=remote)
                if reply["stamps"]:
                    self._connection.fetch_file(remote, str(archive))
                return reply, archive

            try:
                return results.fetch(job["directory"], ask)
            except OSError as error:
                cause = f"The results of job {job['name']} could not be stored in {results.path}: {error}."
                raise Problem(cause, "Mend that on the controller, and run this again.") from None


def _has_to_fetch(job: Values) -> bool:
    """With no point done, results that were fetched earlier may have to be set aside."""
    return bool(job["fetch_to"] and job["staged"] and (job["done"] or Path(job["fetch_to"]).is_dir()))


def _refuse_gaps(fetched: dict[str, transfer.Fetched]) -> None:
    gaps = [
        f"{point} of job {job}: {cause}."
        for job, one in fetched.items()
        for point, cause in one.failed.items()
    ]
    if gaps:
        raise Problem(
            f"{len(gaps):,} of the finished points could not be fetched. {' '.join(gaps[:MOST_SHOWN])}",
            "The others are here. Mend the cause, and run this again.",
        )
