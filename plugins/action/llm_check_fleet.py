from __future__ import annotations

from typing import ClassVar

from ..plugin_utils._action import REQUIRED_TEXT, ControllerAction, Values
from ..plugin_utils._llm import other_models
from ..plugin_utils._problems import HostProblem, refuse_any

MOST_HOSTS = 32


class ActionModule(ControllerAction):
    SPEC: ClassVar[Values] = {"settings": REQUIRED_TEXT, "observed": {"type": "str"}}

    def perform(self, arguments: Values) -> Values:
        settings, hostvars = self.of_each_host(arguments["settings"]), self.variables["hostvars"]
        group = next(iter(settings.values()))["group"]
        listed = self.variables["groups"].get(group, [])
        refuse_any(
            HostProblem(name, f"It is not in {group}.", "Add it.") for name in settings if name not in listed
        )
        states = {
            name: settings[name]["state"] if name in settings else hostvars[name].get("llm_state")
            for name in listed
        } | dict.fromkeys(self.removed_by_play(settings, "llm_state"), "absent")
        leader, members = listed[0], [name for name in listed if states[name] != "absent"]
        if members and leader not in members:
            remedy = "To move the model, run teardown.yml --tags llm, then list the new leader first."
            refuse_any([HostProblem(leader, "The leader is marked absent, and its workers are not.", remedy)])
        if len(members) > MOST_HOSTS:
            refuse_any(
                [HostProblem(leader, f"{group} has {len(members)} hosts.", f"List at most {MOST_HOSTS}.")]
            )
        if members and leader in settings and not settings[leader]["model"]:
            refuse_any([HostProblem(leader, "llm_model is not set.", "Name a GGUF file in it.")])
        if arguments["observed"]:
            seen = {name: result["llm"] for name, result in self.of_each_host(arguments["observed"]).items()}
            refuse_any(other_models.problems(seen, leader, listed))
        return {
            "leader": leader,
            "members": members,
            "lacking": [n for n in dict.fromkeys([leader, *members]) if n not in settings],
        }
