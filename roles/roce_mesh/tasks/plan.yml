---
- name: Validate
  ansible.builtin.import_tasks: validate.yml

- name: Look at the ports
  meshfleet.compute._roce:
    stage: gather

- name: Print the fabric, and write its plan
  meshfleet.compute._roce:
    step: write_plan
  run_once: true
