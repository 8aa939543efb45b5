---
- name: Validate
  ansible.builtin.import_tasks: validate.yml

- name: Read the run folders
  meshfleet.compute.batch_status:
    settings: "{{ __batch }}"
  register: __batch_found
  ignore_unreachable: true

- name: Report
  ansible.builtin.import_tasks: report.yml
