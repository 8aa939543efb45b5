---
- name: Read the node's state
  meshfleet.compute.tailscale_facts:

- name: Log out
  meshfleet.compute.tailscale_node:
    state: absent
    reached_as: "{{ ansible_host | default(inventory_hostname) }}"
    # The controller's own node carries its connections to the other hosts.
    carries_ansible: >-
      {{ ansible_connection in ['local', 'ansible.builtin.local']
         and ansible_play_hosts | map('extract', hostvars, ['ansible_facts', 'tailscale', 'carries_ansible'])
             | select('defined') is any }}
  become: true
  register: __tailscale_left

- name: Uninstall Tailscale
  meshfleet.compute.tailscale_package:
    state: absent
  become: true
  when: __tailscale_left.kept is none
