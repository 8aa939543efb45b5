---
- name: Keep a drained node from joining again
  meshfleet.compute.ray_node:
    stage: drain
  when: __ray_plan.head_stays and inventory_hostname in __ray_plan.stopping and not ansible_check_mode

- name: Wait
  ansible.builtin.import_tasks: idle.yml
  vars:
    __ray_stopping: "{{ __ray_plan.stopping }}"
    __ray_drains: "{{ __ray_plan.head_stays }}"

- name: Remove the node
  meshfleet.compute.ray_node:
    stage: remove
  when: __ray.state == 'absent'
