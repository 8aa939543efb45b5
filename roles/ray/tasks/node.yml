---
- name: Converge the node
  meshfleet.compute.ray_node:
    home: "{{ __ray.home }}"
    node: "{{ __ray_plan.hosts[inventory_hostname].node }}"
    folder: "{{ __ray_installed.folder }}"
    token: "{{ __ray_token.token }}"
    roster: "{{ __ray_plan.roster if inventory_hostname == __ray_fleet.head else {} }}"
    users: "{{ __ray.users }}"
    variables: "{{ ray_environment | to_json if ray_environment | default({}) else omit }}"
    restart: "{{ __ray_restart }}"
  become: "{{ not __ray.embedded }}"
  register: __ray_node
