---
- name: Wait for every node to be alive at its address
  meshfleet.compute.ray_cluster_info:
    home: "{{ __ray.home }}"
    wait_for: "{{ __ray_work.awaited }}"
    timeout: "{{ __ray.start_timeout }}"
  delegate_to: "{{ __ray_fleet.head }}"
  run_once: true
  register: __ray_cluster

- name: Decide whether the change stays
  meshfleet.compute.ray_verdict:
  run_once: true
  register: __ray_verdict

- name: Roll back
  ansible.builtin.include_tasks: roll_back.yml
  when: inventory_hostname in __ray_verdict.going_back

- name: Fail where a node did not join
  ansible.builtin.fail:
    msg: >-
      {{ inventory_hostname }} is not in the cluster: {{ __ray_verdict.faults[inventory_hostname] }}.
      Read its log: {{ __ray_seen.ray.log_hint }}
  when: inventory_hostname in __ray_verdict.faults

- name: Drop what was kept for a rollback
  meshfleet.compute.ray_node:
    stage: confirm
  when: __ray_preview.switches or 'confirm' in __ray_preview.pending
