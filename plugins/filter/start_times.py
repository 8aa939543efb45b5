from __future__ import annotations

DOCUMENTATION = r"""
name: start_times
short_description: List the start times of a ringdown_pipe config
description:
  - Conflicting timing keys, times that share a folder, and C(reference_ifo) are errors.
author:
  - The meshfleet developers
options:
  _input:
    description: The text of the INI file.
    type: str
    required: true
"""

EXAMPLES = r"""
times: "{{ lookup('ansible.builtin.file', 'pipe.ini') | meshfleet.compute.start_times }}"
"""

RETURN = r"""
_value:
  description: GPS seconds, in the config's order.
  type: list
  elements: float
"""

from collections.abc import Callable
from typing import Any

from ..plugin_utils._batch.start_times import start_times
from ..plugin_utils._filter import as_filter


class FilterModule:
    def filters(self) -> dict[str, Callable[..., Any]]:
        return {"start_times": as_filter(start_times)}
