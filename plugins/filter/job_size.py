from __future__ import annotations

DOCUMENTATION = r"""
name: job_size
short_description: Choose nodes, processes, threads and group size for an MPI job
description:
  - The group divides the ranks and keeps to the cap, and no node is overfilled.
  - A fit is found if there is one.
author:
  - The meshfleet developers
positional: requirements, large_groups
options:
  _input:
    description: The system, with C(max_nodes), C(node_mem_gb), C(node_max_procs) and C(omp_min_threads).
    type: dict
    required: true
  requirements:
    description: The job, with C(obs_count), and for one observation C(obs_mem_gb) and C(obs_max_procs).
    type: dict
    required: true
  large_groups:
    description: Prefer the largest groups that the cap allows to the smallest that hold an observation.
    type: bool
    default: false
"""

EXAMPLES = r"""
size: >-
  {{ {'max_nodes': 4, 'node_mem_gb': 120, 'node_max_procs': 16, 'omp_min_threads': 2}
     | meshfleet.compute.job_size({'obs_count': 20, 'obs_mem_gb': 15, 'obs_max_procs': 19}) }}
"""

RETURN = r"""
_value:
  description: C(fits), then C(nodes), C(node_procs), C(omp_threads) and C(group_size), or C(reason).
  type: dict
"""

from collections.abc import Callable
from typing import Any

from ..plugin_utils._batch.sizing import job_size
from ..plugin_utils._filter import as_filter


class FilterModule:
    def filters(self) -> dict[str, Callable[..., Any]]:
        return {"job_size": as_filter(job_size)}
