---
- name: Wait for every node to be alive at its address
  meshfleet.compute.ray_cluster_info:
    home: "{{ __ray.home }}"
    wait_for: "{{ __ray_plan.members }}"
    timeout: "{{ __ray.start_timeout }}"
  become: "{{ not __ray.embedded }}"
  delegate_to: "{{ __ray_fleet.head }}"
  run_once: true
  register: __ray_cluster

- name: Report on Ray
  meshfleet.compute.subject_report:
    subject: ray
    found: __ray_cluster
    settings: "{{ __ray }}"
  run_once: true
  register: ray_report

- name: Show the cluster
  meshfleet.compute.show_reports:
    reports: [ray_report]
  run_once: true

- name: Fail where a node did not join
  ansible.builtin.fail:
    msg: >-
      {{ inventory_hostname }} is not in the cluster:
      {{ __ray_cluster.cluster.missing[inventory_hostname] | default('the head does not answer') }}.
      Read its log: {{ __ray_seen.ray.log_hint }}
  when: inventory_hostname in __ray_cluster.cluster.missing or __ray_cluster.cluster.problem is not none
