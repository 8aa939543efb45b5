---
- name: Validate
  ansible.builtin.import_tasks: validate.yml

- name: Read the node's state
  meshfleet.compute._tailscale:
    stage: observe
  ignore_unreachable: true

- name: Pair the nodes that are up
  meshfleet.compute._tailscale:
    step: plan_proof
  run_once: true

- name: Send packets through the tunnels
  meshfleet.compute._tailscale:
    stage: prove
  ignore_unreachable: true

- name: Report on the traffic
  meshfleet.compute._tailscale:
    step: report_proof
  run_once: true
  register: tailscale_report
