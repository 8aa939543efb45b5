from __future__ import annotations

DOCUMENTATION = r"""
name: layer_plan
short_description: Split a model's layers over nodes, exactly
description:
  - Stages keep the nodes' order, hold at least one layer, and may leave nodes out. The first also stores the
    embedding, and the last the head.
  - A stage's time is its layers' active bytes, and the head's, over its node's speed, plus the node's hop.
    The cache counts towards memory only.
author:
  - The meshfleet developers
positional: nodes, objective
options:
  _input:
    description: C(layer_bytes), a list of up to 512, with C(embedding_bytes), C(head_bytes) and optionally
      C(cache_bytes_per_layer) and C(active_bytes), which is what a token reads of a layer with experts.
      Each of those two is one size, or a list with one for each layer.
    type: dict
    required: true
  nodes:
    description: Up to 128, each with C(name), C(memory_bytes), C(bytes_per_second) and C(hop_seconds).
    type: list
    elements: dict
    required: true
  objective:
    description: V(latency) minimises the sum of the stages' times, and V(throughput) the largest.
    type: str
    choices: [latency, throughput]
    default: latency
"""

EXAMPLES = r"""
plan: >-
  {{ {'layer_bytes': [40, 40, 40], 'embedding_bytes': 10, 'head_bytes': 10} | meshfleet.compute.layer_plan([
       {'name': 'desk', 'memory_bytes': 100, 'bytes_per_second': 900, 'hop_seconds': 0},
       {'name': 'laptop', 'memory_bytes': 100, 'bytes_per_second': 100, 'hop_seconds': 0.01}]) }}
"""

RETURN = r"""
_value:
  description: C(fits), then C(stages) or C(reason). A stage has C(host), C(start_layer), C(end_layer),
    which is excluded, C(has_embedding) and C(has_lm_head).
  type: dict
"""

from collections.abc import Callable
from typing import Any

from ..plugin_utils._filter import as_filter
from ..plugin_utils._llm.placement import layer_plan


class FilterModule:
    def filters(self) -> dict[str, Callable[..., Any]]:
        return {"layer_plan": as_filter(layer_plan)}
