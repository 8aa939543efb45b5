---
- name: Install Tailscale, and converge the login and settings
  meshfleet.compute._tailscale:
    stage: join
  become: true
