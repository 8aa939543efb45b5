---
- name: See whether another role has taken or freed memory, or shared a folder
  meshfleet.compute._ray:
    step: plan_resize
  run_once: true
  register: __ray_plan

- name: End here if none has
  ansible.builtin.meta: end_role
  when: __ray_plan.stages | length == 0

- name: Apply again
  ansible.builtin.include_tasks: apply.yml
