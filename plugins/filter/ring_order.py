from __future__ import annotations

DOCUMENTATION = r"""
name: ring_order
short_description: List a RoCE fabric's hosts in cable order
description:
  - It takes and refuses the same input as P(meshfleet.compute.mesh_plan#filter).
author:
  - The meshfleet developers
positional: rank_order, offload, relays
options:
  _input:
    description: Each host's C(ansible_facts.cx7), by name.
    type: dict
    required: true
  rank_order:
    description: The hosts, in tensor-parallel rank order.
    type: list
    elements: str
    required: true
  offload:
    description: With V(false), the checks of ConnectX settings are left out.
    type: bool
    default: true
  relays:
    description: With V(false), a ring of four has no relays, as rings of other sizes have none.
    type: bool
    default: true
"""

EXAMPLES = r"""
order: >-
  {{ dict(groups.roce_ring | zip(groups.roce_ring | map('extract', hostvars, ['ansible_facts', 'cx7'])))
     | meshfleet.compute.ring_order(groups.roce_ring) }}
"""

RETURN = r"""
_value:
  description: From rank 0 out of its port 0 and around the ring. For a pair or a switch, the rank order.
  type: list
  elements: str
"""

from collections.abc import Callable
from typing import Any

from ..plugin_utils._filter import as_filter
from ..plugin_utils._roce.filters import ring_order


class FilterModule:
    def filters(self) -> dict[str, Callable[..., Any]]:
        return {"ring_order": as_filter(ring_order)}
