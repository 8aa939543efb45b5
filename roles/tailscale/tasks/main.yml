---
- name: Validate
  ansible.builtin.import_tasks: validate.yml

- name: Apply
  ansible.builtin.import_tasks: apply.yml

- name: Leave
  ansible.builtin.import_tasks: leave.yml
