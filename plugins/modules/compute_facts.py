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
      type: dict
"""

from ..module_utils._compute import facts
from ..module_utils._host.entry import observe


def main() -> None:
    observe(
        {"timeout": {"type": "float", "default": 10}},
        lambda host, params: {
            "ansible_facts": {"compute": facts.gather(host, timeout=params["timeout"]).as_facts()}
        },
    )


if __name__ == "__main__":
    main()
