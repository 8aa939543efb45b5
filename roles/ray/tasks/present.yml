---
- name: Install Ray
  meshfleet.compute.ray_install:
    home: "{{ __ray.home }}"
    version: "{{ __ray.version }}"
    python_version: "{{ __ray.python_version }}"
    python: "{{ __ray.python }}"
    packages: "{{ __ray.pip_packages }}"
    wheelhouse: "{{ ray_wheelhouse | default(omit, true) }}"
    index_url: "{{ ray_index_url | default(omit, true) }}"
    packages_index_url: "{{ ray_pip_index_url | default(omit, true) }}"
    variables: "{{ ray_install_environment | to_json if ray_install_environment | default({}) else omit }}"
  become: "{{ not __ray.embedded }}"
  register: __ray_installed
  when: __ray.state == 'present'

- name: Get the head's token
  meshfleet.compute.ray_token:
    home: "{{ __ray.home }}"
  become: "{{ not __ray.embedded }}"
  delegate_to: "{{ __ray_fleet.head }}"
  run_once: true
  no_log: true
  register: __ray_token

- name: Close the ports
  ansible.builtin.import_tasks: firewall.yml
  vars:
    __ray_ports: ports_until_restart

- name: Start the node, or change what needs no restart
  ansible.builtin.import_tasks: node.yml
  vars:
    __ray_restart: never
  when: __ray.state == 'present'

- name: List the nodes that need a restart
  ansible.builtin.set_fact:
    __ray_outdated: >-
      {{ ansible_play_hosts | zip(ansible_play_hosts | map('extract', hostvars, '__ray_node'))
         | selectattr('1.restart_needed', 'defined') | selectattr('1.restart_needed') | map('first') | list }}
  run_once: true

- name: Restart them
  ansible.builtin.include_tasks: restart.yml
  when: __ray_outdated | length > 0
