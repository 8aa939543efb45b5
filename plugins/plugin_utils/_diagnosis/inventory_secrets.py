"""The secrets that a host's variables hold, for any role."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ansible.errors import AnsibleError

from ...module_utils._host.problem import Problem
from ...module_utils._survey import secrets
from .._fleet import registry
from .._fleet.templating import plain, render

COLLECTION = Path(__file__).parents[3]
PASSWORDS = ("ansible_password", "ansible_ssh_pass", "ansible_become_password", "ansible_become_pass")


def of_host(action: Any, variables: Mapping[str, Any]) -> dict[str, str]:
    """Each text to hide, with its variable's name."""
    found: dict[str, str] = {}

    def search(name: str, value: Any, *, no_log: bool) -> None:
        is_secret = no_log and not secrets.ENVIRONMENT.search(name)
        secrets.take_out(_readable(action._templar, value), found, name, is_secret=is_secret)

    for entry in registry.SUBJECTS.values():
        role = COLLECTION / "roles" / entry.role
        specs = action._loader.load_from_file(str(role / "meta/argument_specs.yml"))
        # A default may read a key from the environment.
        defaults = (
            action._loader.load_from_file(str(role / "defaults/main.yml"), trusted_as_template=True) or {}
        )
        for name, option in specs["argument_specs"]["main"]["options"].items():
            no_log = bool(option.get("no_log"))
            search(name, variables.get(name, defaults.get(name) if no_log else None), no_log=no_log)
    for name in PASSWORDS:
        search(name, variables.get(name), no_log=True)
    return found


def _readable(templar: Any, value: Any) -> Any:
    """Rendered as far as it can be, so that one broken template keeps no value beside it from being found."""
    try:
        return plain(render(templar, "", value, is_secret=True))
    except (Problem, AnsibleError):
        if isinstance(value, Mapping):
            return {key: _readable(templar, inner) for key, inner in value.items()}
        if isinstance(value, list):
            return [_readable(templar, inner) for inner in value]
        return value if isinstance(value, str) else None
