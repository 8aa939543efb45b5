from __future__ import annotations

from ..plugin_utils._action import ControllerAction, Values
from ..plugin_utils._ray import rollout
from ..plugin_utils._reports import subjects, text


class ActionModule(ControllerAction):
    def perform(self, arguments: Values) -> Values:
        head, members, _ = self.ray_members(self.variables["__ray"])
        previews = {name: one for name, one in self.of_each_host("__ray_preview").items() if "pending" in one}
        work = rollout.review(self.variables["__ray_plan"], previews, head=head)
        if work["settled"] and previews:
            report = subjects.ray(previews[head], {}, head=head, members=members)
            self._display.display(f"\n{text.render([report])}\n")
        return work
