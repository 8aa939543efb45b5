"""Reading every host's settings in one task. A task for each host would cost a process each."""

from __future__ import annotations

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Generic

from ansible.module_utils.common.arg_spec import ArgumentSpecValidator
from ansible.playbook.play_context import PlayContext

from ...module_utils._host.problem import Problem
from .._fields import Faults
from .._problems import HostProblem, refuse_any
from .inventory import Connection
from .run import SettingsT
from .spelling import Spelling
from .subject import Subject
from .templating import plain, render
from .variables import Variables

Values = dict[str, Any]
LOCAL = ("local", "ansible.builtin.local")


class SettingsReader(Generic[SettingsT]):
    def __init__(self, subject: Subject[SettingsT], action: Any, task_variables: Values) -> None:
        self._subject, self._action, self._task_variables = subject, action, task_variables
        self._spelling = Spelling(action._loader.get_text_file_contents)
        specs = action._loader.load_from_file(
            str(Path(task_variables["role_path"], "meta/argument_specs.yml"))
        )
        # As plain JSON, which the validator copies much faster than Ansible's tagged values.
        self._options: Values = json.loads(json.dumps(specs["argument_specs"]["main"]["options"]))
        # Most hosts have the same variables.
        self._checked: dict[str, SettingsT | list[Problem]] = {}

    def read(self) -> tuple[dict[str, SettingsT], dict[str, Connection]]:
        settings, connections, problems = {}, {}, []
        for host, variables in self._each_hosts_variables():
            templar = self._action._templar.copy_with_new_env(available_variables=variables)
            found = self._read_host(variables, templar)
            if isinstance(found, list):
                problems += [HostProblem.of(host, problem) for problem in found]
            else:
                address, kind = (
                    templar.template(variables[name]) for name in ("ansible_host", "ansible_connection")
                )
                settings[host], connections[host] = found, Connection(str(address), kind in LOCAL)
        refuse_any(problems)
        return settings, connections

    def _each_hosts_variables(self) -> Iterator[tuple[str, Values]]:
        """As a task on that host would see them. `hostvars` lacks the play's variables and the role's."""
        task, hosts = self._action._task, self._task_variables["ansible_play_hosts"]
        manager, play = task.get_variable_manager(), task.get_play()
        context = PlayContext(play).set_task_and_variable_override(task, {}, self._action._templar._engine)
        context.connection = task.connection
        for name in hosts:
            host = manager._inventory.get_host(name)
            variables = manager.get_vars(play=play, host=host, task=task, _hosts=hosts, _hosts_all=hosts)
            context.remote_addr = host.address
            context.update_vars(variables)
            yield name, variables

    def _read_host(self, variables: Values, templar: Any) -> SettingsT | list[Problem]:
        faults, prefix = Faults(), f"{self._subject.role}_"
        names = (name for name in self._options if name.removeprefix(prefix) not in self._subject.unread)
        given = {
            name: faults.attempt(self._value, name, variables, templar) for name in names if name in variables
        }
        for written in variables:
            if written not in self._options and (meant := written.lower().replace("-", "_")) in self._options:
                # It may be the user's own variable, from which the right one is set.
                is_secret = self._is_secret(meant)
                theirs, ours = (
                    faults.attempt(render, templar, name, variables.get(name), is_secret=is_secret)
                    for name in (written, meant)
                )
                if theirs != ours:
                    cause = f"{written} is not {meant}, so it would be ignored."
                    faults.problems.append(Problem(cause, f"Rename it to {meant}."))
        if faults.problems:
            return faults.problems
        if (key := repr(given)) not in self._checked:
            self._checked[key] = self._check(given)
        return self._checked[key]

    def _value(self, name: str, variables: Values, templar: Any) -> object:
        option = self._options[name]
        value = render(templar, name, variables[name], is_secret=self._is_secret(name))
        value = plain(value) if option.get("no_log") else self._spelling.as_meant(value, name)
        # Ansible would make text of anything, and so hide what YAML had made of it.
        if "str" in (option["type"], option.get("elements")):
            for item in value if isinstance(value, list) else [value]:
                if isinstance(item, (int, float)):
                    misread = "a number or a truth value" if option.get("no_log") else repr(item)
                    raise Problem(f"{name} was read as {misread}, not as text.", "Quote it.")
        return value

    def _is_secret(self, name: str) -> bool:
        is_unread = name.removeprefix(f"{self._subject.role}_") in self._subject.unread
        return is_unread or bool(self._options[name].get("no_log"))

    def _check(self, given: Values) -> SettingsT | list[Problem]:
        role = self._subject.role
        # A variable left blank means the default.
        typed = ArgumentSpecValidator(self._options).validate(
            {k: v for k, v in given.items() if v is not None}
        )
        if typed.error_messages:
            remedy = f"Give a valid value. To list them, run: ansible-doc -t role meshfleet.compute.{role}"
            return [Problem(self._without_secrets(text), remedy) for text in typed.error_messages]
        values = {name.removeprefix(f"{role}_"): value for name, value in typed.validated_parameters.items()}
        variables = Variables(role, values)
        settings = self._subject.read_settings(variables)
        return variables.problems or settings

    def _without_secrets(self, message: str) -> str:
        for name, option in self._options.items():
            if option.get("no_log") and f"'{name}'" in message:
                return f"{name} is not of type {option['type']}."
        return message
