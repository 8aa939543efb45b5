---
- name: End here if no host is marked absent
  ansible.builtin.meta: end_role
  when: not __tailscale.has_absent_hosts

- name: Read the node's state
  meshfleet.compute._tailscale:
    stage: observe

- name: Decide which nodes Ansible needs
  meshfleet.compute._tailscale:
    step: plan_leaving
  run_once: true

- name: Log out, and uninstall Tailscale
  meshfleet.compute._tailscale:
    stage: leave
  become: true
