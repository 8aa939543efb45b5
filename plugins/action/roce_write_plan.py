from __future__ import annotations

from typing import ClassVar

from ..plugin_utils._action import REQUIRED_TEXT, ControllerAction, Values
from ..plugin_utils._roce import cabling, files, plan, settings, surveys


class ActionModule(ControllerAction):
    SPEC: ClassVar[Values] = {"settings": REQUIRED_TEXT}

    def perform(self, arguments: Values) -> Values:
        values, facts = self.of_each_host(arguments["settings"]), self.of_each_host("ansible_facts")
        settings.check_agreement(values)
        offload = self.variables[arguments["settings"]]["offload"]
        ranks = [name for name in self.roce_hosts(values) if values.get(name, {}).get("state") != "absent"]
        ports = {
            name: surveys.with_management(facts[name]["cx7"], values[name])
            for name in ranks
            if name in values
        }
        found = cabling.find(ports, ranks, offload=offload)
        lines = [*plan.summary(found, offload=offload), *(" - ".join(map(str, link)) for link in found.links)]
        if not self._task.check_mode:
            for name, text in files.of(plan.of(found, ports, offload=offload)).items():
                self.save(name, text).chmod(0o755 if text.startswith("#!") else 0o644)
            lines.append(f"Saved under {self.output_folder}")
        self._display.display("\n" + "\n".join(lines) + "\n")
        return {}
