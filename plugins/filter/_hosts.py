from __future__ import annotations

DOCUMENTATION = r"""
name: _hosts
short_description: Internal. The host pattern of a play
description:
  - Only the collection's playbooks may use it. It may change in any release.
author: The meshfleet developers
options:
  _input:
    description: The inventory's C(groups).
    type: dict
    required: true
  roles:
    description: The roles that the play is for. The default is all.
    type: list
    elements: str
"""

EXAMPLES = r"""
hosts: "{{ groups | meshfleet.compute._hosts(['ray']) }}"
"""

RETURN = r"""
_value:
  description: The roles' groups that the inventory has. Ansible would warn of one that it lacks.
  type: list
  elements: str
"""

from collections.abc import Mapping
from typing import Any

from ..plugin_utils._fleet import registry


def hosts(groups: Mapping[str, Any], roles: list[str] | None = None) -> list[str]:
    return registry.groups_in(groups, roles) or ["!all"]


class FilterModule:
    def filters(self) -> dict[str, Any]:
        return {"_hosts": hosts}
