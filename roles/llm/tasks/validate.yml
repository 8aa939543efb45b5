---
- name: Check the variables, and find the leader
  meshfleet.compute._llm:
    step: validate
  run_once: true
