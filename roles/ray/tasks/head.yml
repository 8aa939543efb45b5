---
# Not run_once, which ends the play if the head is asleep, whatever ignore_unreachable says.
- name: Look at the head
  meshfleet.compute.ray_facts:
  become: true
  delegate_to: "{{ __ray_fleet.head }}"
  register: __ray_head_seen
  ignore_unreachable: true
