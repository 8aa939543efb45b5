---
- name: Validate
  ansible.builtin.import_tasks: validate.yml

- name: Read the node's state
  meshfleet.compute.tailscale_facts:
  register: __tailscale_seen
  ignore_unreachable: true

- name: Report on Tailscale
  meshfleet.compute.subject_report:
    subject: tailscale
    found: __tailscale_seen
    settings: "{{ __tailscale }}"
  run_once: true
  register: tailscale_report
