from __future__ import annotations

import math
import tempfile
import time
from pathlib import Path
from typing import ClassVar

from ..module_utils._batch.status import can_advance
from ..plugin_utils._action import Values
from ..plugin_utils._batch import report, transfer
from ..plugin_utils._batch_action import BatchAction

# Between two lines of progress: short at first, for a job that is.
FIRST_PAUSE = 3
LONGEST_PAUSE = 60


class ActionModule(BatchAction):
    SPEC: ClassVar[Values] = {
        "settings": {"type": "dict", "required": True},
        "python": {"type": "dict", "required": True},
        "jobs": {"type": "list", "elements": "dict", "required": True},
        "unfit": {"type": "dict", "default": {}},
    }

    def work(self, arguments: Values) -> Values:
        jobs = [dict(job) for job in arguments["jobs"]]
        fetched = []
        if not self._task.check_mode:
            self._wait([job for job in jobs if job["wanted"] == "finished" and can_advance(job)])
            fetched = [self._fetch(job) for job in jobs if job["fetch_to"] and job.get("done")]
        return {"changed": any(fetched), "jobs": jobs, "unfit": arguments["unfit"]}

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

    def _fetch(self, job: Values) -> bool:
        results, any_new = transfer.Results(Path(job["fetch_to"]), job["owner"]), False
        remote = self.remote_scratch("results.zip")
        while True:
            packed = self.module(
                "batch_pack", directory=job["directory"], fetched=results.stamps(), archive=remote
            )
            if packed["stamps"]:
                with tempfile.TemporaryDirectory() as folder:
                    self._connection.fetch_file(remote, f"{folder}/results.zip")
                    results.add(Path(folder, "results.zip"), packed["stamps"])
                any_new = True
            if not packed["more"]:
                return any_new
