---
- name: Check the variables
  meshfleet.compute._tailscale:
    step: validate
  run_once: true
  register: __tailscale
