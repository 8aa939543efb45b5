---
- name: Check the model's variables
  meshfleet.compute.role_settings:
    role: llm
  register: __llm

- name: Find the leader and the members
  meshfleet.compute.llm_check_fleet:
    settings: __llm
  run_once: true
  register: __llm_fleet
