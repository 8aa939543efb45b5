---
- name: Validate
  ansible.builtin.import_tasks: validate.yml

- name: Ask the share for its free space
  meshfleet.compute._storage:
    stage: status
  ignore_unreachable: true

- name: Report on the share
  meshfleet.compute._storage:
    step: report_status
  run_once: true
  register: storage_report
