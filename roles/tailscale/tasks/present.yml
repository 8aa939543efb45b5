---
- name: Install Tailscale, and converge the login and settings
  meshfleet.compute.tailscale_node:
    repository: "{{ __tailscale.repository }}"
    auth_key: "{{ tailscale_auth_key | default(omit, true) }}"
    login_server: "{{ __tailscale.login_server }}"
    tags: "{{ __tailscale.tags }}"
    hostname: "{{ __tailscale.hostname }}"
    advertise_routes: "{{ __tailscale.advertise_routes }}"
    accept_routes: "{{ __tailscale.accept_routes }}"
    accept_dns: "{{ __tailscale.accept_dns }}"
    ssh: "{{ __tailscale.ssh }}"
    timeout: "{{ __tailscale.timeout }}"
    reached_as: "{{ ansible_host | default(inventory_hostname) }}"
  become: true
  when: __tailscale.state == 'present'
