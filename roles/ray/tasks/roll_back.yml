---
- name: Wait
  ansible.builtin.import_tasks: await_idle.yml

- name: Stop the nodes
  meshfleet.compute._ray:
    stage: stop

- name: Start them as they were
  meshfleet.compute._ray:
    stage: roll_back

- name: Wait for them to be alive again
  meshfleet.compute._ray:
    stage: await_members
  delegate_to: "{{ __ray.head }}"
  run_once: true

- name: See which serve as before
  meshfleet.compute._ray:
    step: finish
  run_once: true
