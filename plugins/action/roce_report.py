from __future__ import annotations

from typing import ClassVar

from ..plugin_utils._action import REQUIRED_TEXT, ControllerAction, Values
from ..plugin_utils._reports import subjects
from ..plugin_utils._roce import proof, surveys


class ActionModule(ControllerAction):
    SPEC: ClassVar[Values] = {
        "settings": REQUIRED_TEXT,
        "surveyed": REQUIRED_TEXT,
        "traffic": {"type": "list", "elements": "str"},
    }

    def perform(self, arguments: Values) -> Values:
        settings, results = self.of_each_host(arguments["settings"]), self.of_each_host(arguments["surveyed"])
        hostvars = self.variables["hostvars"]
        listed = [
            name for name in self.roce_hosts(settings) if hostvars[name].get("roce_mesh_state") != "absent"
        ]
        hosts = surveys.collect(listed, settings, results)
        silent = {name: results.get(name, {}) for name in listed if name not in hosts}
        if arguments["traffic"]:
            return {
                "report": subjects.roce_proof(hosts, silent, *map(self.of_each_host, arguments["traffic"]))
            }
        return {"report": subjects.roce(hosts, silent), "schedule": proof.schedule(hosts)}
