---
- name: Check the variables, and that the hosts make one share
  meshfleet.compute._storage:
    step: validate
  run_once: true
