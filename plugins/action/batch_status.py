from __future__ import annotations

from typing import ClassVar

from ..plugin_utils._action import Values
from ..plugin_utils._batch_action import BatchAction, summary
from ..plugin_utils._problems import Refusal


class ActionModule(BatchAction):
    SPEC: ClassVar[Values] = {"settings": {"type": "dict", "required": True}}

    def perform(self, arguments: Values) -> Values:
        # A status reports what it cannot find out, and succeeds.
        try:
            return super().perform(arguments)
        except Refusal as refusal:
            return {"refusal": str(refusal)}

    def work(self, arguments: Values) -> Values:
        made = self.plan()
        result = self.module("batch_progress", directories=[one.request.job.directory for one in made.jobs])
        return summary(made, result["jobs"], self.host)
