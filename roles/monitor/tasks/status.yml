---
- name: Validate
  ansible.builtin.import_tasks: validate.yml

- name: Ask the service for its alerts
  meshfleet.compute._monitor:
    stage: status
  ignore_unreachable: true

- name: Report on alerts and metrics
  meshfleet.compute._monitor:
    step: report_status
  run_once: true
  register: monitor_report
