---
- name: Validate
  ansible.builtin.import_tasks: validate.yml

- name: Apply
  ansible.builtin.import_tasks: apply.yml
