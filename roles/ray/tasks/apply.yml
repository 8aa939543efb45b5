---
- name: Look at the hardware, addresses, ports and the present node
  meshfleet.compute.ray_facts:
    home: "{{ __ray.home }}"
    python: "{{ __ray.python }}"
    wheelhouse: "{{ ray_wheelhouse | default(omit, true) }}"
    users: "{{ __ray.users }}"
    hardware: "{{ __ray.state == 'present' }}"
  become: "{{ not __ray.embedded }}"
  register: __ray_seen

- name: Look at a head that is outside the limit
  ansible.builtin.include_tasks: head.yml
  run_once: true
  when: __ray_fleet.head not in ansible_play_hosts_all

- name: Plan the cluster
  meshfleet.compute.ray_plan:
    settings: __ray
    observed: __ray_seen
    head_observed: "{{ __ray_head_seen.ray | default(omit) }}"
  run_once: true
  register: __ray_plan

- name: Converge
  module_defaults:
    meshfleet.compute.ray_node:
      home: "{{ __ray.home }}"
      python: "{{ __ray.python }}"
      settings: "{{ __ray }}"
      planned: "{{ __ray_plan.hosts[inventory_hostname] | default(omit) }}"
      roster: "{{ __ray_plan.roster | default(omit) }}"
      wheelhouse: "{{ ray_wheelhouse | default(omit, true) }}"
      index_url: "{{ ray_index_url | default(omit, true) }}"
      packages_index_url: "{{ ray_pip_index_url | default(omit, true) }}"
      variables: "{{ ray_environment | to_json if ray_environment | default({}) else omit }}"
      install_variables: "{{ ray_install_environment | to_json if ray_install_environment | default({}) else omit }}"
  become: "{{ not __ray.embedded }}"
  block:
    - name: Try the paths, and compare each host with its plan
      meshfleet.compute.ray_node:
        stage: preview
      check_mode: true
      register: __ray_preview
      when: __ray.state == 'present'

    - name: Decide what to do
      meshfleet.compute.ray_review:
      run_once: true
      register: __ray_work

    - name: Change the cluster
      ansible.builtin.include_tasks: change.yml
      when: not __ray_work.settled or (__ray_plan.leaving + __ray_plan.stopping) | length > 0
