from __future__ import annotations

from typing import ClassVar

from ..plugin_utils._action import REQUIRED_TEXT, ControllerAction, Values
from ..plugin_utils._ray import paths


class ActionModule(ControllerAction):
    SPEC: ClassVar[Values] = {"probed": REQUIRED_TEXT, "plan": {"type": "dict", "required": True}}

    def perform(self, arguments: Values) -> Values:
        results = self.of_each_host(arguments["probed"])
        probed = {name: result["probes"] for name, result in results.items() if "probes" in result}
        paths.check(arguments["plan"]["hosts"], probed)
        return {}
