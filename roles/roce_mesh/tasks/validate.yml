---
- name: Check the variables, and that the hosts agree on them
  meshfleet.compute._roce:
    step: validate
  run_once: true
