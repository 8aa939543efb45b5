from __future__ import annotations

from typing import ClassVar

from ..module_utils._batch.status import can_advance
from ..plugin_utils._action import ControllerAction, Values
from ..plugin_utils._batch import report
from ..plugin_utils._problems import HostProblem, refuse_any


class ActionModule(ControllerAction):
    SPEC: ClassVar[Values] = {"jobs": {"type": "list", "elements": "dict", "required": True}}

    def perform(self, arguments: Values) -> Values:
        awaited = [
            job for job in arguments["jobs"] if job["wanted"] == "finished" and not self._task.check_mode
        ]
        refuse_any(
            HostProblem(
                self.variables["inventory_hostname"],
                f"A job has not finished. {report.progress(job)}.",
                "It goes on; run batch.yml to wait again." if can_advance(job) else "See the problems above.",
            )
            for job in awaited
            if job["staged"] and job["done"] < job["points"]
        )
        return {}
