---
- name: Check the Tailscale variables
  meshfleet.compute.role_settings:
    role: tailscale
  register: __tailscale
