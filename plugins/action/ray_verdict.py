from __future__ import annotations

from ..plugin_utils._action import ControllerAction, Values
from ..plugin_utils._ray import rollout
from ..plugin_utils._reports import subjects, text


class ActionModule(ControllerAction):
    def perform(self, arguments: Values) -> Values:
        head, members, _ = self.ray_members(self.variables["__ray"])
        found = self.variables["__ray_cluster"]
        errors = {
            name: result["msg"]
            for registered in ("__ray_head_started", "__ray_worker_started")
            for name, result in self.of_each_host(registered).items()
            if result.get("failed")
        }
        verdict = rollout.judge(
            self.variables["__ray_plan"], self.variables["__ray_work"], errors, found["cluster"], head=head
        )
        if not verdict["going_back"]:
            self._display.display(f"\n{text.render([subjects.ray(found, {}, head=head, members=members)])}\n")
        return verdict
