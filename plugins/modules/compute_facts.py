from __future__ import annotations

DOCUMENTATION = r"""
module: compute_facts
short_description: Count a host's CPUs, memory and GPUs
description:
  - Needs no root. CPUs and memory are those within the cgroup limits of the login session.
  - NVIDIA GPUs are read with C(nvidia-smi), AMD GPUs from sysfs. A tool that is missing, fails or hangs is
    reported, and the module still succeeds.
extends_documentation_fragment:
  - meshfleet.compute.common
options:
  timeout:
    description: Seconds to wait for a vendor tool.
    type: float
    default: 10
  load:
    description: Also measure what is in use now, which takes a quarter of a second.
    type: bool
    default: false
"""

EXAMPLES = r"""
- name: Count the hardware
  meshfleet.compute.compute_facts:
"""

RETURN = r"""
ansible_facts:
  description: Facts under C(compute).
  returned: always
  type: dict
  contains:
    compute:
      description:
        - C(cpus) and C(memory_bytes).
        - C(accelerators), each with C(kind) (V(nvidia) or V(amd)), C(name), C(memory_bytes) (all that it can
          use, or null), C(unified), and C(dedicated_bytes) (the part that is not also host memory).
        - C(total_memory_bytes), which counts shared memory once.
        - C(tools.nvidia_smi) (V(ok), V(missing), V(timeout) or V(failed)), and C(problems).
        - With O(load=true), C(load), which has C(cpu_percent), C(memory_used_bytes), C(gpus), the C(hottest)
          sensor and the local C(disks).
      type: dict
"""

from dataclasses import asdict

from ..module_utils._compute import facts, load
from ..module_utils._host.entry import Values, observe
from ..module_utils._host.host import Host


def look(host: Host, params: Values) -> Values:
    compute = facts.gather(host, timeout=params["timeout"])
    found = compute.as_facts()
    if params["load"]:
        # An nvidia-smi that has just hung is not waited for again.
        seconds = params["timeout"] if compute.nvidia_smi == "ok" else 0
        found["load"] = asdict(load.measure(host, nvidia_seconds=seconds))
    return {"ansible_facts": {"compute": found}}


def main() -> None:
    observe({"timeout": {"type": "float", "default": 10}, "load": {"type": "bool", "default": False}}, look)


if __name__ == "__main__":
    main()
