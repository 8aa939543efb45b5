---
- name: Diagnose
  ansible.builtin.import_tasks: diagnose.yml

- name: Report on the cables
  meshfleet.compute._roce:
    step: report_status
  run_once: true
  register: roce_mesh_report
