---
- name: Look at the addresses, the folder and the mount
  meshfleet.compute._storage:
    stage: observe
  become: true

- name: Compare the share with its plan
  meshfleet.compute._storage:
    step: compare
  run_once: true
  register: __storage_plan

- name: End here if nothing differs
  ansible.builtin.meta: end_role
  when: __storage_plan.is_converged

- name: Change the share
  ansible.builtin.include_tasks:
    file: change.yml
    apply:
      become: true
