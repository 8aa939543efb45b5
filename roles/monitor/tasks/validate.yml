---
- name: Check the variables
  meshfleet.compute._monitor:
    step: validate
  run_once: true
  register: __monitor
