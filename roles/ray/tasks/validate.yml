---
- name: Check the Ray variables
  meshfleet.compute.role_settings:
    role: ray
  register: __ray

- name: Check that the hosts make one cluster
  meshfleet.compute.ray_check_fleet:
    settings: __ray
  run_once: true
  register: __ray_fleet
