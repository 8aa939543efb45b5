---
- name: Remove the nodes that are leaving
  ansible.builtin.include_tasks: absent.yml
  when: (__ray_plan.leaving + __ray_plan.stopping) | length > 0

- name: Bring up the nodes that stay
  ansible.builtin.include_tasks: present.yml
  when: __ray.state == 'present' and not __ray_work.settled
