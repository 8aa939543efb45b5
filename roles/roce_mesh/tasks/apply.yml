---
- name: Send probes along the cables
  meshfleet.compute._roce:
    stage: probe
  become: true

- name: Decide whether to wait for links
  meshfleet.compute._roce:
    step: plan_survey
  run_once: true

- name: Look at the ports, and at who is at their far ends
  meshfleet.compute._roce:
    stage: observe
  become: true

- name: Plan the fabric
  meshfleet.compute._roce:
    step: compare
  run_once: true
  register: __roce_mesh_plan

- name: End here if nothing differs
  ansible.builtin.meta: end_role
  when: __roce_mesh_plan.is_converged

- name: Change the fabric
  ansible.builtin.include_tasks:
    file: change.yml
    apply:
      become: true
