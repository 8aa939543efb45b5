---
- name: Validate
  ansible.builtin.import_tasks: validate.yml

- name: Read the run folders
  meshfleet.compute._batch:
    stage: status
  ignore_unreachable: true

- name: Report on the jobs
  meshfleet.compute._batch:
    step: report_status
  run_once: true
  register: batch_report
