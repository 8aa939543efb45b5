---
- name: Validate
  ansible.builtin.import_tasks: validate.yml

- name: Join
  ansible.builtin.import_tasks: present.yml

- name: Leave
  ansible.builtin.include_tasks: absent.yml
  when: __tailscale.state == 'absent'
