from __future__ import annotations

from typing import ClassVar

from ..plugin_utils._action import REQUIRED_TEXT, ControllerAction, Values
from ..plugin_utils._ray.nodes import Observed
from ..plugin_utils._ray.plan import plan
from ..plugin_utils._ray.settings import Settings


class ActionModule(ControllerAction):
    SPEC: ClassVar[Values] = {
        "settings": REQUIRED_TEXT,
        "observed": REQUIRED_TEXT,
        "head_observed": {"type": "dict"},
    }

    def perform(self, arguments: Values) -> Values:
        settings, facts = self.of_each_host(arguments["settings"]), self.of_each_host("ansible_facts")
        hosts = {
            name: Observed(Settings.of(settings[name]), facts[name].get("compute", {}), result["ray"])
            for name, result in self.of_each_host(arguments["observed"]).items()
        }
        head, _, leaving = self.ray_members(self.variables[arguments["settings"]])
        planned = plan(
            hosts,
            head=head,
            head_seen=hosts[head].seen if head in hosts else arguments["head_observed"],
            leaving={*leaving, *self.removed_by_play(settings, "ray_state")},
            check_mode=self._task.check_mode,
        )
        for note in planned.pop("notes"):
            self._display.warning(note)
        return planned
