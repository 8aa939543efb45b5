---
- name: Validate
  ansible.builtin.import_tasks: validate.yml

- name: Observe
  ansible.builtin.import_tasks: survey.yml
  vars:
    __roce_mesh_diagnose: false

- name: Plan the fabric
  meshfleet.compute.roce_plan:
    settings: __roce_mesh
    surveyed: __roce_mesh_seen
  run_once: true
  register: __roce_mesh_plan

- name: Compare each host with its plan
  meshfleet.compute.roce_node:
    stage: preview
    wanted: "{{ __roce_mesh_plan.hosts[inventory_hostname] or omit }}"
    busy: "{{ __roce_mesh_plan.busy[inventory_hostname] }}"
  become: true
  check_mode: true
  changed_when: ansible_check_mode and __roce_mesh_preview.pending | default([]) | length > 0
  register: __roce_mesh_preview
  when: inventory_hostname in __roce_mesh_plan.hosts

- name: Check that every host can follow its plan
  meshfleet.compute.roce_check_previews:
    previewed: __roce_mesh_preview
    hosts: "{{ __roce_mesh_plan.hosts | list }}"
  run_once: true
  register: __roce_mesh_work

- name: Converge
  ansible.builtin.include_tasks: converge.yml
  when: __roce_mesh_work.pending | length > 0 and not ansible_check_mode
