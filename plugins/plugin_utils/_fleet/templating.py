"""Reading a variable, whose value may be a template."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ansible._internal._datatag._tags import Origin
from ansible.errors import AnsibleError, AnsibleUndefinedVariable
from ansible.parsing.vault import EncryptedString

from ...module_utils._host.problem import Problem


def render(templar: Any, name: str, value: object, *, is_secret: bool) -> Any:
    """Ansible's errors quote parts of a template, so for a secret this only says where the template is."""
    try:
        return templar.template(value)
    except AnsibleError as error:
        if not is_secret:
            raise Problem(f"{name} cannot be read: {error}", "Correct its template.") from None
        raise _without_quoting(name, error) from None


def plain(value: object) -> Any:
    """A rendered value in plain containers, with what was vaulted as text."""
    if isinstance(value, Mapping):
        return {key: plain(inner) for key, inner in value.items()}
    if isinstance(value, (list, tuple)):
        return [plain(inner) for inner in value]
    return str(value) if isinstance(value, EncryptedString) else value


def _without_quoting(name: str, error: AnsibleError) -> Problem:
    if "undecryptable" in error.message:
        return Problem(f"{name} cannot be decrypted.", "Give its vault's password, as with --ask-vault-pass.")
    origin = Origin.get_tag(error.obj)
    where = f"the template at {origin}" if origin and origin.path else "its template"
    fault = "uses something that is undefined" if isinstance(error, AnsibleUndefinedVariable) else "fails"
    return Problem(
        f"{name} cannot be read: {where} {fault}. Ansible's error is hidden, since it may quote a secret.",
        "Correct the template. If the braces are part of the value, write !unsafe before it.",
    )
