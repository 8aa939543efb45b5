from __future__ import annotations

from typing import Any

from ansible.plugins.action import ActionBase

from ..plugin_utils._fleet import groups, hardware, registry
from ..plugin_utils._fleet.action import output_of, run_store
from ..plugin_utils._problems import Refusal, refuse_any
from ..plugin_utils._reports.report import all_problems

Values = dict[str, Any]


class ActionModule(ActionBase):
    """The steps of a playbook that belong to no subject. Each runs once, on the controller."""

    _requires_connection = False

    def run(self, tmp: None = None, task_vars: Values | None = None) -> Values:
        super().run(tmp, task_vars)
        self._variables: Values = task_vars or {}
        self._store, self._output = run_store(), output_of(self, self._variables)
        steps = (self.begin, self.plan_ping, self.report_hardware, self.show_reports, self.name_lost_hosts)
        arguments = dict(self._task.args)
        step: Any = {step.__name__: step for step in steps}[arguments.pop("step")]
        try:
            return {"changed": False, **(step(**arguments) or {})}
        except Refusal as refusal:
            return {"failed": True, "msg": str(refusal)}

    def begin(self, roles: list[str]) -> None:
        # One command may run several playbooks.
        self._store.clear()
        groups.check(self._variables["groups"], registry.groups_of(roles))

    def plan_ping(self) -> Values:
        """Ansible ends the run when a play loses all its hosts. That is right only if it had every host."""
        sets = self._hosts_by_subject()
        return {"hosts": sorted(set().union(*sets)) if len(sets) > 1 else []}

    def report_hardware(self, registered: str) -> None:
        hostvars = self._variables["hostvars"]
        results = {host: hostvars[host][registered] for host in self._variables["ansible_play_hosts"]}
        self._store.put("reports", {"compute": hardware.report(results)})

    def show_reports(self, save_as: str, page_as: str = "", fail_on_problems: bool = False) -> None:
        reports = list((self._store.get("reports") or {}).values())
        self._store.put("reports", {})
        self._output.show_reports(reports, save_as=save_as, page_as=page_as)
        if fail_on_problems:
            refuse_any(all_problems(reports))

    def name_lost_hosts(self) -> None:
        lost = set[str]().union(*self._hosts_by_subject()) - set(self._variables["ansible_play_hosts"])
        if lost:
            self._output.show(
                f"\nNot converged: {', '.join(sorted(lost))} (asleep, or failed above). "
                "No host has lost its place.\n  Remedy: Wake or mend each, and run site.yml again.\n"
            )

    def _hosts_by_subject(self) -> set[frozenset[str]]:
        """Of the subjects that have validated their settings."""
        found = (self._store.part(subject).get("hosts") for subject in registry.SUBJECTS)
        return {frozenset(hosts) for hosts in found if hosts}
