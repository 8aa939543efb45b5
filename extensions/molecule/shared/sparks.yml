---
# Inventory variables for the lab's virtual Sparks, whose ports are Soft-RoCE.
roce_ring:
  vars:
    ansible_python_interpreter: /usr/bin/python3
    # Emulated CPUs, two guests to a core.
    ansible_timeout: 60
    roce_mesh_link_timeout: 5
    roce_mesh_offload: false
    roce_mesh_ports:
      enp1s0f0np0: {port: 0, function: 0}
      enp1s0f1np1: {port: 1, function: 0}
      enP2p1s0f0np0: {port: 0, function: 1}
      enP2p1s0f1np1: {port: 1, function: 1}
