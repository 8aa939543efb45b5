---
- name: Validate
  ansible.builtin.import_tasks: validate.yml

- name: Ask the head for its nodes
  meshfleet.compute.ray_cluster_info:
    home: "{{ __ray.home }}"
  delegate_to: "{{ __ray_fleet.head }}"
  run_once: true
  register: __ray_cluster
  ignore_unreachable: true

- name: Report on Ray
  meshfleet.compute.subject_report:
    subject: ray
    found: __ray_cluster
    settings: "{{ __ray }}"
  run_once: true
  register: ray_report
