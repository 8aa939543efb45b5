---
- name: Check the batch variables
  meshfleet.compute._batch:
    step: validate
  run_once: true
