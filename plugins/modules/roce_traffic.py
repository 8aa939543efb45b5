from __future__ import annotations

DOCUMENTATION = r"""
module: roce_traffic
short_description: Run one host's part of the RDMA proof
description:
  - A step of the role C(meshfleet.compute.roce_mesh).
  - Every host finishes one step before any starts the next.
extends_documentation_fragment:
  - meshfleet.compute.common
options:
  step:
    description: Start perftest's servers, run its clients, or stop the servers.
    type: str
    choices: [serve, measure, finish]
    required: true
  runs:
    description: This host's runs for the step, from M(meshfleet.compute.roce_report).
    type: list
    elements: dict
    default: []
  seconds:
    description: How long a server may live, or a client may take.
    type: float
    default: 20
  counters:
    description: For V(finish), the counters that V(serve) returned. It waits for them to rise.
    type: dict
    default: {}
"""

EXAMPLES = r"""
- name: Stop perftest, and read the relay's counters
  meshfleet.compute.roce_traffic:
    step: finish
  become: true
"""

RETURN = r"""
counters:
  description: The frames that each relay rule has passed, by pref.
  returned: with V(serve) and V(finish)
  type: dict
measured:
  description: Each path's latency and bandwidth, or its error.
  returned: with V(measure)
  type: dict
problem:
  description: Why the step could not run, with C(cause) and C(remedy).
  returned: when it could not
  type: dict
"""

from ..module_utils._host.entry import Spec, Values, observe
from ..module_utils._host.host import Host
from ..module_utils._host.problem import Problem
from ..module_utils._roce import perftest

SPEC: Spec = {
    "step": {"type": "str", "choices": ["serve", "measure", "finish"], "required": True},
    "runs": {"type": "list", "elements": "dict", "default": []},
    "seconds": {"type": "float", "default": 20},
    "counters": {"type": "dict", "default": {}},
}


def take_step(host: Host, params: Values) -> Values:
    try:
        if params["step"] == "measure":
            return {"measured": perftest.measure(host, params["runs"], seconds=params["seconds"])}
        perftest.stop(host)
        if params["step"] == "serve":
            perftest.serve(host, params["runs"], seconds=params["seconds"])
        return {"counters": perftest.counters(host, earlier=params["counters"])}
    except Problem as problem:
        # Not a failure: the verdict comes after every subject has reported.
        return {"problem": problem.as_dict()}


def main() -> None:
    observe(SPEC, take_step)


if __name__ == "__main__":
    main()
