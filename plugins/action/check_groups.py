from __future__ import annotations

from typing import ClassVar

from ..plugin_utils import _groups
from ..plugin_utils._action import ControllerAction, Values


class ActionModule(ControllerAction):
    SPEC: ClassVar[Values] = {"known": {"type": "list", "elements": "str", "required": True}}

    def perform(self, arguments: Values) -> Values:
        _groups.check(self.variables["groups"], arguments["known"])
        return {}
