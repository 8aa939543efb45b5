"""What the collection's controller steps share."""

from __future__ import annotations

from pathlib import Path
from typing import Any, ClassVar

from ansible.plugins.action import ActionBase

from ._problems import HostProblem, Refusal, refuse_any
from ._spelling import Spelling

Values = dict[str, Any]
REQUIRED_TEXT = {"type": "str", "required": True}


class ControllerAction(ActionBase):
    """Runs `perform` without touching any host."""

    _requires_connection = False
    SPEC: ClassVar[Values] = {}

    def run(self, tmp: None = None, task_vars: Values | None = None) -> Values:
        super().run(tmp, task_vars)
        self.variables: Values = task_vars or {}
        _, arguments = self.validate_argument_spec(self.SPEC)
        try:
            return {"changed": False, **self.perform(arguments)}
        except Refusal as refusal:
            return {"failed": True, "msg": str(refusal)}

    def perform(self, arguments: Values) -> Values:
        raise NotImplementedError

    def as_meant(self, name: str) -> Any:
        """A user's variable, templated. Raises a Problem where YAML may have misread it."""
        value = self._templar.template(self.variables.get(name))
        return Spelling(self._loader.get_text_file_contents).as_meant(value, name)

    def of_each_host(self, name: str) -> Values:
        """A variable's value for each host of the play that has it."""
        hostvars = self.variables["hostvars"]
        values = ((host, hostvars[host].get(name)) for host in self.variables["ansible_play_hosts"])
        return {host: value for host, value in values if value is not None}

    @property
    def output_folder(self) -> Path:
        folder = self._templar.template(self.variables.get("meshfleet_output", "meshfleet-output"))
        return Path(folder).expanduser().absolute()

    def save(self, name: str, text: str) -> Path:
        file = self.output_folder / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text, encoding="utf-8")
        return file

    def removed_by_play(self, settings: Values, state_variable: str) -> list[str]:
        """A play that removes a role, as teardown.yml does, also means its hosts that are asleep."""
        hostvars = self.variables["hostvars"]
        all_absent = all(own["state"] == "absent" for own in settings.values())
        # These hold what the inventory says, and nothing that a play or a role sets.
        by_play = all_absent and any(hostvars[host].get(state_variable) != "absent" for host in settings)
        return list(self.variables["ansible_play_hosts_all"]) if by_play else []

    def roce_hosts(self, settings: Values) -> list[str]:
        """The fabric's hosts in rank order, whatever --limit says. `settings` are by host."""
        group = next(iter(settings.values()))["group"]
        listed = list(self.variables["groups"].get(group, []))
        remedy = "Add it to that group, or give each fabric a play of its own."
        refuse_any(
            HostProblem(name, f"It is not in {group}.", remedy) for name in settings if name not in listed
        )
        return listed

    def ray_members(self, settings: Values) -> tuple[str, list[str], list[str]]:
        """The head, the members and the hosts marked absent, in the whole inventory whatever --limit says."""
        groups, hostvars = self.variables["groups"], self.variables["hostvars"]
        listed = [*groups[settings["head_group"]], *groups.get(settings["worker_group"], [])]
        absent = {host: hostvars[host].get("ray_state") == "absent" for host in listed}
        return (
            listed[0],
            [host for host in absent if not absent[host]],
            [host for host in absent if absent[host]],
        )
