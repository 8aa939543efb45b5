from __future__ import annotations

from typing import Any

from ansible.plugins.action import ActionBase

from ..plugin_utils._diagnosis import gathering
from ..plugin_utils._fleet import absence, groups, hardware, registry
from ..plugin_utils._fleet.action import output_of, run_store
from ..plugin_utils._problems import HostProblem, Refusal, refuse_any
from ..plugin_utils._reports.report import all_problems

Values = dict[str, Any]
STEPS = (
    "begin plan_ping report_hardware plan_absence report_absence show_reports name_lost_hosts "
    "begin_diagnosis plan_survey save_diagnosis"
).split()
NOTHING_CHECKED = HostProblem(
    "all",
    "Nothing was checked: no host that answered has a role with a proof, within these tags and this limit.",
    "Run it on hosts that site.yml sets up. For batch jobs, run status.yml.",
)


class ActionModule(ActionBase):
    """The steps of a playbook that belong to no subject. Each runs once, on the controller."""

    _requires_connection = False

    def run(self, tmp: None = None, task_vars: Values | None = None) -> Values:
        super().run(tmp, task_vars)
        self._variables: Values = task_vars or {}
        self._store, self._output = run_store(), output_of(self, self._variables)
        arguments = dict(self._task.args)
        step: Any = {name: getattr(self, name) for name in STEPS}[arguments.pop("step")]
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
        self._store.put("reports", {"compute": hardware.report(self._results(registered))})

    def plan_absence(self) -> Values:
        return {"hosts": sorted(absence.marked(self._store))}

    def report_absence(self, registered: str) -> None:
        reports = self._store.get("reports") or {}
        self._store.put("reports", {**reports, "absent": absence.report(self._results(registered))})

    def show_reports(self, save_as: str, page_as: str = "", fail_on_problems: bool = False) -> None:
        reports = list((self._store.get("reports") or {}).values())
        self._store.put("reports", {})
        self._output.show_reports(reports, save_as=save_as, page_as=page_as)
        if fail_on_problems:
            refuse_any(all_problems(reports))
            if not any(report.items for report in reports):
                raise Refusal([NOTHING_CHECKED])
            self._output.show("The checks above found no problem.")

    def name_lost_hosts(self) -> None:
        lost = set[str]().union(*self._hosts_by_subject()) - set(self._variables["ansible_play_hosts"])
        if lost:
            self._output.show(
                f"\nNot converged: {', '.join(sorted(lost))} (asleep, or failed above). "
                "No host has lost its place.\n  Remedy: Wake or mend each, and run site.yml again.\n"
            )

    def begin_diagnosis(self) -> None:
        """A faulty inventory is one more thing to report."""
        found = gathering.Gathering.of(self._store)
        try:
            self.begin([])
        except Refusal as refusal:
            self._output.warn(str(refusal))
            found.add_failure(self._variables["inventory_hostname"], "groups", str(refusal))
        found.begin()

    def plan_survey(self, roles: list[str]) -> Values:
        return {"hosts": gathering.hosts_with_root(self._store, self._variables["groups"], roles)}

    def save_diagnosis(self, registered: list[str], anonymize: object) -> None:
        # Slow to import, and no other playbook needs it.
        from ..plugin_utils._diagnosis import steps

        steps.save(self._variables, self._store, self._output, registered=registered, anonymize=anonymize)

    def _results(self, registered: str) -> Values:
        hostvars = self._variables["hostvars"]
        return {host: hostvars[host][registered] for host in self._variables["ansible_play_hosts"]}

    def _hosts_by_subject(self) -> set[frozenset[str]]:
        """Of the subjects that have validated their settings."""
        found = (self._store.part(subject).get("hosts") for subject in registry.SUBJECTS)
        return {frozenset(hosts) for hosts in found if hosts}
