"""The controller's files and folders that configure or record this run of Ansible."""

from __future__ import annotations

import contextlib
import os
from pathlib import Path
from typing import Any

from ansible import constants, context
from ansible.errors import AnsibleError

OPTIONS = "args vault_password_files become_password_file connection_password_file private_key_file".split()
SETTINGS = (
    "DEFAULT_VAULT_PASSWORD_FILE BECOME_PASSWORD_FILE CONNECTION_PASSWORD_FILE DEFAULT_PRIVATE_KEY_FILE "
    "DEFAULT_LOG_PATH CACHE_PLUGIN_CONNECTION"
).split()
VARIABLES = (
    "ansible_inventory_sources inventory_file ansible_config_file ansible_private_key_file "
    "ansible_ssh_private_key_file"
).split()


def in_use(action: Any, variables: dict[str, Any]) -> list[str]:
    """Some may not exist."""
    given = context.CLIARGS
    paths = _texts(
        [given.get(name) for name in OPTIONS], [getattr(constants, name, None) for name in SETTINGS]
    )
    paths += [text[1:] for text in _texts(given.get("extra_vars")) if text.startswith("@")]
    identities = _texts(given.get("vault_ids"), constants.DEFAULT_VAULT_IDENTITY_LIST)
    paths += [identity.split("@", 1)[-1] for identity in identities]
    for template in _texts([variables.get(name) for name in VARIABLES]):
        paths += _rendered(action, template)
    for template in _texts(action._task.get_play().vars_files):
        folders = (Path(variables["playbook_dir"], folder) for folder in ("", "vars"))
        paths += [str(folder / path) for folder in folders for path in _rendered(action, template)]
    return [os.path.abspath(os.path.expanduser(path)) for path in paths]  # noqa: PTH100, PTH111


def _rendered(action: Any, template: str) -> list[str]:
    with contextlib.suppress(AnsibleError):
        return _texts(action._templar.template(template))
    return []


def _texts(*values: object) -> list[str]:
    """However deep in lists they are."""
    found: list[str] = []
    for value in values:
        if isinstance(value, (list, tuple)):
            found += _texts(*value)
        elif value and isinstance(value, str):
            found.append(value)
    return found
