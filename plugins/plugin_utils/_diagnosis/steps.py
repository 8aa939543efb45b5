"""The last step of diagnose.yml, which brings together what its tasks have left."""

from __future__ import annotations

from typing import Any

from ansible.errors import AnsibleError
from ansible.module_utils.parsing.convert_bool import boolean

from ...module_utils._host import messages
from .._fleet.store import Store
from .._reports.output import Output
from . import archive
from .gathering import Gathering


def save(
    variables: dict[str, Any], store: Store, output: Output, *, registered: list[str], anonymize: Any
) -> None:
    """`registered` are the variables with each host's tries at its survey."""
    gathering, hostvars, hosts = Gathering.of(store), variables["hostvars"], variables["groups"]["all"]
    systems, errors, known = {}, {}, {}
    for host in variables["ansible_play_hosts_all"]:
        for result in (hostvars[host].get(name, {}) for name in registered):
            known.update({str(text): str(name) for text, name in result.get("secrets", [])})
            if "system" in result:
                systems[host] = messages.loads(result["system"])
            elif "error" in result:
                errors[host] = str(result["error"])
    diagnosis = archive.Diagnosis(
        logins={
            host: (_text(hostvars[host], "ansible_host"), _text(hostvars[host], "ansible_user"))
            for host in hosts
        },
        groups={
            name: list(members) for name, members in variables["groups"].items() if members and name != "all"
        },
        systems=systems,
        errors={host: error for host, error in errors.items() if host not in systems},
        calls=gathering.read("calls", hosts),
        failures=gathering.read("failures", hosts),
        reports=list((store.get("reports") or {}).values()),
        inventory_secrets=known,
    )
    gathering.end()
    archive.save(diagnosis, output, anonymize=not _is_false(anonymize))


def _text(variables: Any, name: str) -> str:
    try:
        return str(variables.get(name) or "")
    except AnsibleError:
        return ""


def _is_false(value: Any) -> bool:
    """A misspelt value must not turn the pseudonyms off."""
    try:
        return not boolean(value)
    except TypeError:
        return False
