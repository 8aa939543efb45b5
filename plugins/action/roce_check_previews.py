from __future__ import annotations

from typing import ClassVar

from ..plugin_utils._action import REQUIRED_TEXT, ControllerAction, Values
from ..plugin_utils._problems import HostProblem, refuse_any

LOST = {
    "cause": "It failed before it was compared with its plan.",
    "remedy": "Mend that, and run this again.",
}


class ActionModule(ControllerAction):
    SPEC: ClassVar[Values] = {
        "previewed": REQUIRED_TEXT,
        "hosts": {"type": "list", "elements": "str", "required": True},
    }

    def perform(self, arguments: Values) -> Values:
        previews = self.of_each_host(arguments["previewed"])
        refuse_any(
            HostProblem(host, **problem)
            for host in arguments["hosts"]
            for problem in previews.get(host, {}).get("problems", [LOST])
        )
        return {
            "pending": sorted({stage for host in arguments["hosts"] for stage in previews[host]["pending"]})
        }
