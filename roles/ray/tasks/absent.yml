---
- name: Wait
  ansible.builtin.import_tasks: idle.yml
  vars:
    __ray_stopping: "{{ __ray_plan.stopping }}"

- name: Remove the node
  meshfleet.compute.ray_node:
    state: absent
    home: "{{ __ray.home }}"
  become: "{{ not __ray.embedded }}"
  when: __ray.state == 'absent'

- name: Remove Ray's firewall chain
  ansible.builtin.import_role:
    name: meshfleet.compute.firewall
  vars:
    firewall_state: absent
    firewall_subject: ray
  when: __ray.state == 'absent' and not __ray.embedded
