from __future__ import annotations

from typing import ClassVar

from ..module_utils._host.problem import Problem
from ..plugin_utils._action import REQUIRED_TEXT, ControllerAction, Values
from ..plugin_utils._llm import source
from ..plugin_utils._llm.member import Member
from ..plugin_utils._llm.plan import Fleet
from ..plugin_utils._problems import refusal
from ..plugin_utils._reports import subjects, text


class ActionModule(ControllerAction):
    SPEC: ClassVar[Values] = {
        "members": {"type": "list", "elements": "str", "required": True},
        "settings": REQUIRED_TEXT,
        "observed": REQUIRED_TEXT,
        "measured": {"type": "str"},
        "model": {"type": "dict", "required": True},
    }

    def perform(self, arguments: Values) -> Values:
        settings, seen = self.of_each_host(arguments["settings"]), self.of_each_host(arguments["observed"])
        members = [Member(name, settings[name], seen[name]["llm"]) for name in arguments["members"]]
        leader, model = members[0], arguments["model"]
        try:
            fleet = Fleet(members, model, source.checksum(leader.settings["source"]), self._task.check_mode)
        except Problem as problem:
            raise refusal(leader.name, [problem]) from None
        steps = fleet.preparation()
        results = self.of_each_host(arguments["measured"]) if arguments["measured"] else {}
        # Before the hosts are measured, this refuses a model that cannot fit without a build or a download.
        planned = fleet.deployment(
            {name: one["measured"] for name, one in results.items() if "measured" in one}
        )
        if arguments["measured"]:
            if (model["trained_context"] or leader.settings["context"]) < leader.settings["context"]:
                self._display.warning(
                    f"The model was trained on a context of only {model['trained_context']}."
                )
            self._display.display(f"\n{text.render([subjects.llm_plan(planned, leader.name)])}\n")
        return {"steps": steps, **planned}
