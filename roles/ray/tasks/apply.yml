---
- name: Look at the hardware, addresses, ports and the present node
  meshfleet.compute._ray:
    stage: observe
  become: "{{ __ray.become }}"

- name: Compare the cluster with its plan
  meshfleet.compute._ray:
    step: compare
  run_once: true
  register: __ray_plan

- name: End here if nothing differs
  ansible.builtin.meta: end_role
  when: __ray_plan.is_converged

- name: Change the cluster
  ansible.builtin.include_tasks:
    file: change.yml
    apply:
      become: "{{ __ray.become }}"
