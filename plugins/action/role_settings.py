from __future__ import annotations

import sys
from pathlib import Path
from typing import ClassVar

from ansible.module_utils.common.arg_spec import ArgumentSpecValidator

from ..module_utils._host.problem import Problem
from ..module_utils._tailscale import desired, repository
from ..plugin_utils._action import REQUIRED_TEXT, ControllerAction, Values
from ..plugin_utils._fields import Faults
from ..plugin_utils._llm import settings as llm_settings
from ..plugin_utils._problems import HostProblem, Refusal, refuse_any
from ..plugin_utils._ray import settings as ray_settings
from ..plugin_utils._roce import settings as roce_settings


class ActionModule(ControllerAction):
    SPEC: ClassVar[Values] = {
        "role": {**REQUIRED_TEXT, "choices": ["batch", "llm", "ray", "roce_mesh", "tailscale"]}
    }

    def perform(self, arguments: Values) -> Values:
        role, host = arguments["role"], self.variables["inventory_hostname"]
        specs = self._loader.load_from_file(str(Path(self.variables["role_path"], "meta/argument_specs.yml")))
        options = specs["argument_specs"]["main"]["options"]
        faults = Faults()
        # The jobs may hold secrets, so the step that plans them reads them itself.
        named = [name for name in options if name in self.variables and name != "batch_jobs"]
        given = {name: faults.attempt(self._read, name, options[name]) for name in named}
        for written in self.variables:
            if written not in options and (meant := written.lower().replace("-", "_")) in options:
                faults.attempt(self._refuse_if_ignored, written, meant)
        faults.refuse_any(host)
        # A variable left blank means the default.
        checked = ArgumentSpecValidator(options).validate({k: v for k, v in given.items() if v is not None})
        remedy = f"Correct it; see: ansible-doc -t role meshfleet.compute.{role}"
        refuse_any(
            HostProblem(host, _without_secrets(text, options), remedy) for text in checked.error_messages
        )

        values = {
            name.removeprefix(f"{role}_"): value for name, value in checked.validated_parameters.items()
        }
        if role == "ray":
            values = ray_settings.check(host, values, controller_python="{}.{}".format(*sys.version_info))
        elif role == "llm":
            values = llm_settings.check(host, values)
        elif role == "roce_mesh":
            roce_settings.check(host, values)
        elif role == "tailscale" and values["state"] == "present":
            try:
                desired.parse(values)
                repository.checked_url(values["repository"])
            except Problem as problem:
                raise Refusal([HostProblem(host, **problem.as_dict())]) from None
        return {name: value for name, value in values.items() if not options[f"{role}_{name}"].get("no_log")}

    def _refuse_if_ignored(self, written: str, meant: str) -> None:
        """It may be the user's own variable, from which the right one is set."""
        theirs, ours = (self._templar.template(self.variables.get(name)) for name in (written, meant))
        if theirs != ours:
            raise Problem(f"{written} is not {meant}, so it would be ignored.", f"Rename it to {meant}.")

    def _read(self, name: str, option: Values) -> object:
        """Ansible would make text of anything, and so hide what YAML had made of it."""
        is_secret = option.get("no_log")
        value = self._templar.template(self.variables[name]) if is_secret else self.as_meant(name)
        if "str" in (option["type"], option.get("elements")):
            for item in value if isinstance(value, list) else [value]:
                if isinstance(item, (int, float)):
                    misread = "a number or a truth value" if is_secret else repr(item)
                    raise Problem(f"{name} was read as {misread}, not as text.", "Quote it.")
        return value


def _without_secrets(message: str, options: Values) -> str:
    secret = next(
        (name for name, spec in options.items() if spec.get("no_log") and f"'{name}'" in message), None
    )
    return f"{secret} is not of type {options[secret]['type']}." if secret else message
