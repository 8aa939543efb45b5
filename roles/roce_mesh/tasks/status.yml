---
- name: Validate
  ansible.builtin.import_tasks: validate.yml

- name: Observe
  ansible.builtin.import_tasks: survey.yml
  vars:
    __roce_mesh_diagnose: true

- name: Report on the cables
  meshfleet.compute.roce_report:
    settings: __roce_mesh
    surveyed: __roce_mesh_seen
  run_once: true
  register: roce_mesh_report
