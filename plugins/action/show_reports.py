from __future__ import annotations

from datetime import datetime
from typing import ClassVar

from ..module_utils._host import stored
from ..plugin_utils._action import ControllerAction, Values
from ..plugin_utils._problems import refuse_any
from ..plugin_utils._reports import page, tables, text

VERSION = 1


class ActionModule(ControllerAction):
    SPEC: ClassVar[Values] = {
        "reports": {"type": "list", "elements": "str", "required": True},
        "save_as": {"type": "str"},
        "page": {"type": "str"},
        "fail_on_problems": {"type": "bool", "default": False},
    }

    def perform(self, arguments: Values) -> Values:
        # Only the hosts of a subject's play hold its report, and each holds all of it.
        held = (self.of_each_host(name).values() for name in arguments["reports"])
        found = (
            next((result["report"] for result in results if "report" in result), None) for results in held
        )
        reports = [report for report in found if report]
        lines = [text.render(reports)] if reports else []
        if arguments["save_as"] and not self._task.check_mode:
            file = self.save(arguments["save_as"], stored.dump({"reports": reports}, version=VERSION))
            lines.append(f"Saved as {file}")
        if arguments["page"] and not self._task.check_mode:
            file = self.save(arguments["page"], page.render(reports, now=datetime.now().astimezone()))
            lines.append(f"{lines.pop() if lines else ''}\nThe picture: {file.as_uri()}")
        if lines:
            self._display.display("\n" + "\n\n".join(lines) + "\n")
        if arguments["fail_on_problems"]:
            refuse_any(tables.problems(reports))
        return {}
