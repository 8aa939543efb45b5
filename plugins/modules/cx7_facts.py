from __future__ import annotations

DOCUMENTATION = r"""
module: cx7_facts
short_description: Describe a host's ConnectX ports
description:
  - Needs no root. Ports are found through sysfs, whatever their names. A host with no card has no ports.
  - A value that cannot be read is null, with the reason under C(unknown).
extends_documentation_fragment:
  - meshfleet.compute.common
options:
  ports:
    description: RDMA Ethernet ports other than ConnectX. Maps each interface to its physical C(port) and its
      C(function), the PCIe half, which is 0 unless given.
    type: dict
    default: {}
"""

EXAMPLES = r"""
- name: Describe the ports
  meshfleet.compute.cx7_facts:

- name: Include a Soft-RoCE port
  meshfleet.compute.cx7_facts:
    ports:
      enp1s0f0np0: {port: 0}
"""

RETURN = r"""
ansible_facts:
  description: Facts under C(cx7).
  returned: always
  type: dict
  contains:
    cx7:
      description:
        - C(management_netdev), C(ports) by interface, and a C(hint) when there are none.
        - A port has C(rdma_device), C(pci), C(port) (the physical one), C(function) (the PCIe half),
          C(connectx) and C(firmware).
        - Its link has C(enabled), C(state) (V(up) or V(down)), C(carrier_changes), C(speed_mbps), C(mac),
          C(mtu), C(roce_mtu) and C(ipv4).
        - C(gid_index) is that of the RoCE v2 GID for C(ipv4). C(settled_gid_index) is where it would be if
          the address were added again.
        - Its settings are C(tc_offload), C(tc_offload_fixed), C(steering_mode), C(eswitch_mode) (root only),
          C(hairpin_num_queues), C(hairpin_queue_size) (the size in force) and C(trust).
        - Its drop counters are C(rx_out_of_buffer), C(out_of_sequence) and C(packet_seq_err).
      type: dict
"""

from ..module_utils._host.entry import Values, observe
from ..module_utils._host.host import Host
from ..module_utils._roce import facts, sysfs


def look(host: Host, params: Values) -> Values:
    found = facts.gather(host, sysfs.read_places(params["ports"]))
    return {"ansible_facts": {"cx7": facts.as_published(found)}}


def main() -> None:
    observe({"ports": {"type": "dict", "default": {}}}, look)


if __name__ == "__main__":
    main()
