---
- name: Check the RoCE variables
  meshfleet.compute.role_settings:
    role: roce_mesh
  register: __roce_mesh
