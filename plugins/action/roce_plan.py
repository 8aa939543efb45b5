from __future__ import annotations

from pathlib import Path
from typing import ClassVar

from ..plugin_utils._action import REQUIRED_TEXT, ControllerAction, Values
from ..plugin_utils._roce import fabric, surveys


class ActionModule(ControllerAction):
    SPEC: ClassVar[Values] = {"settings": REQUIRED_TEXT, "surveyed": REQUIRED_TEXT, "tuned": {"type": "str"}}

    def perform(self, arguments: Values) -> Values:
        settings = self.of_each_host(arguments["settings"])
        listed = self.roce_hosts(settings)
        hosts = surveys.collect(listed, settings, self.of_each_host(arguments["surveyed"]))
        settled = self.of_each_host(arguments["tuned"]) if arguments["tuned"] else {}
        planned = fabric.plan_run(
            hosts,
            missing=[name for name in listed if name not in hosts],
            marker_source=Path(self.variables["role_path"], "files/marker.c").read_text(encoding="utf-8"),
            tuned={name: result["cx7"] for name, result in settled.items() if "cx7" in result},
            check_mode=self._task.check_mode,
        )
        notes, summary = planned.pop("notes"), planned.pop("summary")
        if not arguments["tuned"]:
            for note in notes:
                self._display.warning(note)
            if summary:
                self._display.display("\n".join(summary))
        return planned
