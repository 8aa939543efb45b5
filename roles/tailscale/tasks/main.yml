---
- name: Validate
  ansible.builtin.import_tasks: validate.yml

- name: Read the node's state
  meshfleet.compute.tailscale_facts:

- name: Join
  ansible.builtin.import_tasks: present.yml
  when: __tailscale.state == 'present'

- name: Leave
  ansible.builtin.import_tasks: absent.yml
  when: __tailscale.state == 'absent'
