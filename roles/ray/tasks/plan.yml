---
- name: Count the hardware
  meshfleet.compute.compute_facts:
  when: __ray.state == 'present'

- name: Look at addresses, ports and the present node
  meshfleet.compute.ray_facts:
    home: "{{ __ray.home }}"
    python: "{{ __ray.python }}"
    wheelhouse: "{{ ray_wheelhouse | default(omit, true) }}"
    users: "{{ __ray.users }}"
  become: "{{ not __ray.embedded }}"
  register: __ray_seen

- name: Look at a head that is outside the limit
  meshfleet.compute.ray_facts:
  become: true
  delegate_to: "{{ __ray_fleet.head }}"
  register: __ray_head_seen
  ignore_unreachable: true
  # Not run_once, which ends the play if the head is asleep, whatever ignore_unreachable says.
  when: __ray_fleet.head not in ansible_play_hosts_all and inventory_hostname == ansible_play_batch | first

- name: Plan the cluster
  meshfleet.compute.ray_plan:
    settings: __ray
    observed: __ray_seen
    head_observed: "{{ __ray_head_seen.ray | default(omit) }}"
  run_once: true
  register: __ray_plan

- name: Try the paths between hosts
  meshfleet.compute.port_probe:
    targets: "{{ __ray_plan.hosts[inventory_hostname].probes }}"
  register: __ray_probed
  when: __ray_plan.hosts[inventory_hostname].probes | default([]) | length > 0

- name: Check that hosts reach each other
  meshfleet.compute.ray_check_paths:
    probed: __ray_probed
    plan: "{{ __ray_plan }}"
  run_once: true
