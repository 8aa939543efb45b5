from __future__ import annotations

import json
import tempfile
from dataclasses import asdict
from pathlib import Path
from typing import ClassVar

from ..plugin_utils._action import Values
from ..plugin_utils._batch import transfer
from ..plugin_utils._batch_action import BatchAction, summary


class ActionModule(BatchAction):
    SPEC: ClassVar[Values] = {"settings": {"type": "dict", "required": True}}

    def work(self, arguments: Values) -> Values:
        state = "cancelled" if self.settings["state"] == "absent" else self.settings["job_state"]
        overrides = {"state": state, "retry_failed": self.settings["retry_failed"]}
        overrides = {key: value for key, value in overrides.items() if value}
        # To be absent, a sized job is cancelled at every size, and not only at those that it submits.
        made = self.plan(**overrides, **({"submit": None} if self.settings["state"] == "absent" else {}))
        for warning in made.warnings:
            self._display.warning(f"{self.host}: {warning}")
        owners = summary(made, [{}] * len(made.jobs), self.host)["jobs"]
        for job in (job for job in owners if job["fetch_to"]):
            transfer.Results(Path(job["fetch_to"]), job["owner"]).stamps()

        # As text, so that no_log hides the whole and does not blot its words out of the reply.
        requests = json.dumps([asdict(one.request) for one in made.jobs], default=str)
        archives: dict[str, str] = {}
        while "lacking" in (result := self.module("batch_folders", requests=requests, archives=archives)):
            for one in (one for one in made.jobs if one.request.job.directory in result["lacking"]):
                archives[one.request.job.directory] = self._send(one.files, f"inputs-{len(archives)}.tar")
        return summary(made, result["jobs"], self.host)

    def _send(self, files: dict[str, Path], name: str) -> str:
        with tempfile.NamedTemporaryFile() as archive:
            transfer.pack_inputs(files, Path(archive.name))
            return self.send(archive.name, name)
