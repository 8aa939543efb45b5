from __future__ import annotations

from datetime import datetime, timezone
from typing import ClassVar

from ..plugin_utils._action import REQUIRED_TEXT, ControllerAction, Values
from ..plugin_utils._reports import subjects


class ActionModule(ControllerAction):
    SPEC: ClassVar[Values] = {
        "subject": {
            **REQUIRED_TEXT,
            "choices": ["batch", "compute", "llm", "llm_proof", "tailscale", "ray", "ray_proof"],
        },
        "found": REQUIRED_TEXT,
        "also_found": {"type": "str"},
        "settings": {"type": "dict", "default": {}},
    }

    def perform(self, arguments: Values) -> Values:
        subject, found, settings = arguments["subject"], arguments["found"], arguments["settings"]
        also = self.of_each_host(arguments["also_found"]) if arguments["also_found"] else {}
        if subject in ("batch", "compute"):
            build_from_hosts = subjects.batch if subject == "batch" else subjects.compute
            return {"report": build_from_hosts(self.of_each_host(found))}
        if subject == "tailscale":
            now, days = datetime.now(timezone.utc), settings["expiry_warning_days"]
            return {"report": subjects.tailscale(self.of_each_host(found), also, now=now, warning_days=days)}
        if subject in ("llm", "llm_proof"):
            leader = self.variables["groups"][settings["group"]][0]
            return {"report": subjects.llm(self.of_each_host(found), leader, proves=subject == "llm_proof")}
        head, members, _ = self.ray_members(settings)
        if subject == "ray":
            return {"report": subjects.ray(self.variables[found], also, head=head, members=members)}
        return {"report": subjects.ray_proof(self.variables[found], head=head, members=members)}
