---
- name: Check the batch variables
  meshfleet.compute.role_settings:
    role: batch
  register: __batch
