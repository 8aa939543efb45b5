---
- name: Validate
  ansible.builtin.import_tasks: validate.yml

- name: Read the node's state
  meshfleet.compute.tailscale_facts:
  register: __tailscale_seen
  ignore_unreachable: true

- name: List the nodes that are up
  ansible.builtin.set_fact:
    __tailscale_up: "{{ dict(ansible_play_hosts | zip(__tailscale_nodes) | selectattr('1.state', 'eq', 'Running')) }}"
  vars:
    __tailscale_nodes: >-
      {{ ansible_play_hosts | map('extract', hostvars, ['__tailscale_seen', 'ansible_facts', 'tailscale'])
         | map('default', {'state': 'asleep'}) }}
  run_once: true

# Each pair once. In a large fleet, each host tries the first twelve.
- name: Trace the paths between them
  meshfleet.compute.tailscale_paths:
    peers: "{{ dict(__tailscale_peers | zip(__tailscale_peers | map('extract', __tailscale_up, 'ipv4'))) }}"
  vars:
    __tailscale_peers: "{{ (__tailscale_up | select('lt', inventory_hostname) | sort)[:12] }}"
  register: __tailscale_traced
  ignore_unreachable: true
  when: inventory_hostname in __tailscale_up and __tailscale_peers | length > 0

- name: Report on Tailscale
  meshfleet.compute.subject_report:
    subject: tailscale
    found: __tailscale_seen
    also_found: __tailscale_traced
    settings: "{{ __tailscale }}"
  run_once: true
  register: tailscale_report
