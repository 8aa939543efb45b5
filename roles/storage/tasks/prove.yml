---
- name: Write a file as each account
  meshfleet.compute._storage:
    stage: write

- name: Choose who changes whose files
  meshfleet.compute._storage:
    step: plan_crossing
  run_once: true

- name: Change the other accounts' files
  meshfleet.compute._storage:
    stage: change

- name: Remove those files
  meshfleet.compute._storage:
    stage: clean
