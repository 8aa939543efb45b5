from __future__ import annotations

DOCUMENTATION = r"""
name: mesh_plan
short_description: Plan a RoCE fabric from its hosts' addressed ports
description:
  - The cabling is read from the subnets. A pair, a ring of three to eight, and hosts on a switch are known.
  - One error lists every problem, each with its host, port and remedy.
author:
  - The meshfleet developers
positional: rank_order, offload, relays
options:
  _input:
    description: Each host's C(ansible_facts.cx7), from M(meshfleet.compute.cx7_facts), by name.
    type: dict
    required: true
  rank_order:
    description:
      - The hosts, in tensor-parallel rank order. The peer maps and C(MESHFLEET_RANK) follow it exactly.
      - On a ring NCCL needs an order that follows the cables, such as that of
        P(meshfleet.compute.ring_order#filter).
    type: list
    elements: str
    required: true
  offload:
    description: With V(false), a ring of four relays in software, and needs no ConnectX card.
    type: bool
    default: true
  relays:
    description: With V(false), a ring of four has no relays, as rings of other sizes have none.
    type: bool
    default: true
"""

EXAMPLES = r"""
plan: >-
  {{ dict(groups.roce_ring | zip(groups.roce_ring | map('extract', hostvars, ['ansible_facts', 'cx7'])))
     | meshfleet.compute.mesh_plan(groups.roce_ring) }}
"""

RETURN = r"""
_value:
  description:
    - C(shape) (V(pair), V(ring) or V(switch)) and C(ring_order).
    - C(fabric), sparkring's topology document, and C(env), the peer maps. Null and empty without relays.
    - C(hosts), each with C(routes) and C(rules) (with C(argv) and C(undo)), C(markers) (with C(device)),
      C(paths), C(ports), and its own C(env).
  type: dict
"""

from collections.abc import Callable
from typing import Any

from ..plugin_utils._filter import as_filter
from ..plugin_utils._roce.filters import mesh_plan


class FilterModule:
    def filters(self) -> dict[str, Callable[..., Any]]:
        return {"mesh_plan": as_filter(mesh_plan)}
