---
- name: Install and start Tailscale
  meshfleet.compute.tailscale_package:
    repository: "{{ __tailscale.repository }}"
    has_key: "{{ tailscale_auth_key | default('', true) | trim != '' }}"
  become: true
  when: >-
    ansible_facts.tailscale.state in ['NotInstalled', 'DaemonDown']
    or not ansible_facts.tailscale.starts_at_boot

- name: Converge the login and settings
  meshfleet.compute.tailscale_node:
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
