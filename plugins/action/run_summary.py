from __future__ import annotations

from ..plugin_utils._action import ControllerAction, Values


class ActionModule(ControllerAction):
    def perform(self, arguments: Values) -> Values:
        converged = set(self.variables["ansible_play_hosts"])
        if lost := [host for host in self.variables["ansible_play_hosts_all"] if host not in converged]:
            self._display.display(
                f"\nNot converged: {', '.join(lost)} (asleep, or failed above). No host has lost its place.\n"
                "  Remedy: Wake or mend each, and run site.yml again.\n"
            )
        return {}
