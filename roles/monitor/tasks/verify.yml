---
- name: Validate
  ansible.builtin.import_tasks: validate.yml

- name: Ask the peers, read the metrics, and post a test event
  meshfleet.compute._monitor:
    stage: prove
  become: "{{ inventory_hostname not in __monitor.embedded_hosts }}"
  ignore_unreachable: true

- name: Report on alerts and metrics
  meshfleet.compute._monitor:
    step: report_proof
  run_once: true
  register: monitor_report
