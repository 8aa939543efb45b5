from __future__ import annotations

from typing import ClassVar

from ..plugin_utils._action import REQUIRED_TEXT, ControllerAction, Values
from ..plugin_utils._ray import fleet
from ..plugin_utils._ray.settings import Settings


class ActionModule(ControllerAction):
    SPEC: ClassVar[Values] = {"settings": REQUIRED_TEXT}

    def perform(self, arguments: Values) -> Values:
        heads = list(self.variables["groups"].get(self.variables[arguments["settings"]]["head_group"], []))
        hosts = self.of_each_host(arguments["settings"])
        fleet.check(heads, {name: Settings.of(values) for name, values in hosts.items()})
        return {"head": heads[0]}
