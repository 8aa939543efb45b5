---
- name: Validate
  ansible.builtin.import_tasks: validate.yml

- name: Read the node's state
  meshfleet.compute._tailscale:
    stage: observe
  ignore_unreachable: true

- name: Pair the nodes that are up
  meshfleet.compute._tailscale:
    step: plan_tracing
  run_once: true

- name: Trace the paths between them
  meshfleet.compute._tailscale:
    stage: trace
  ignore_unreachable: true

- name: Report on Tailscale
  meshfleet.compute._tailscale:
    step: report_status
  run_once: true
  register: tailscale_report
