---
- name: Validate
  ansible.builtin.import_tasks: validate.yml

- name: Ask the head for its nodes
  meshfleet.compute.ray_cluster_info:
    home: "{{ __ray.home }}"
  delegate_to: "{{ __ray_fleet.head }}"
  register: __ray_cluster
  ignore_unreachable: true
  # Not run_once, which ends the play if the head is asleep, whatever ignore_unreachable says.
  when: inventory_hostname == ansible_play_batch | first

- name: Read whom each node admits
  meshfleet.compute.ray_cluster_info:
    home: "{{ __ray.home }}"
  register: __ray_own
  ignore_unreachable: true
  when: inventory_hostname != __ray_fleet.head and __ray.state == 'present'

- name: Report on Ray
  meshfleet.compute.subject_report:
    subject: ray
    found: __ray_cluster
    also_found: __ray_own
    settings: "{{ __ray }}"
  run_once: true
  register: ray_report
