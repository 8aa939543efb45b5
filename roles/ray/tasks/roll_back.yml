---
- name: Wait
  ansible.builtin.import_tasks: idle.yml
  vars:
    __ray_stopping: "{{ __ray_verdict.going_back }}"
    __ray_never_came_up: true

- name: Stop the nodes
  meshfleet.compute.ray_node:
    stage: stop

- name: Start them as they were
  meshfleet.compute.ray_node:
    stage: roll_back
  register: __ray_restored

- name: Wait for them to be alive again
  meshfleet.compute.ray_cluster_info:
    home: "{{ __ray.home }}"
    wait_for: "{{ dict(__ray_back | zip(__ray_back | map('extract', hostvars, ['__ray_restored', 'member']))) }}"
    timeout: "{{ __ray.start_timeout }}"
  vars:
    __ray_back: "{{ __ray_verdict.going_back | select('in', ansible_play_hosts) | list }}"
  delegate_to: "{{ __ray_fleet.head }}"
  run_once: true
  register: __ray_cluster

- name: Fail, since the change did not come up
  ansible.builtin.fail:
    msg: >-
      The change to Ray did not come up on {{ __ray_verdict.faults | join(', ') }}:
      {{ __ray_verdict.faults.values() | unique | join('; ') }}.
      {{ inventory_hostname }} is rolled back, and
      {{ 'has not joined again' if inventory_hostname in __ray_cluster.cluster.missing else 'serves as before' }}.
      Remedy: Read the log there ({{ __ray_seen.ray.log_hint }}), correct the inventory, and run site.yml.
