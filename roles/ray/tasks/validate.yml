---
- name: Check the variables, and that the hosts make one cluster
  meshfleet.compute._ray:
    step: validate
  run_once: true
  register: __ray
