---
- name: Validate
  ansible.builtin.import_tasks: validate.yml

- name: Look at the folder and the mount
  meshfleet.compute._storage:
    stage: observe
  become: true
  ignore_unreachable: true

- name: Plan the proof
  meshfleet.compute._storage:
    step: plan_proof
  run_once: true

- name: Prove the share
  ansible.builtin.import_tasks: prove.yml
  become: true
  ignore_unreachable: true

- name: Report on the proof
  meshfleet.compute._storage:
    step: report_proof
  run_once: true
  register: storage_report
