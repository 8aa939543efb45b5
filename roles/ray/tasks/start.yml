---
- name: Check that no member would be left behind
  meshfleet.compute._ray:
    step: plan_start
  run_once: true

- name: Wait
  ansible.builtin.import_tasks: await_idle.yml

- name: Stop the workers before their head
  meshfleet.compute._ray:
    stage: stop

# A host that cannot start stays in the run, to be rolled back. It fails at the end.
- name: Start the head
  meshfleet.compute._ray:
    stage: start_head
  ignore_errors: true
  register: __ray_started

- name: Get the head's token
  meshfleet.compute._ray:
    stage: read_token
  delegate_to: "{{ __ray.head }}"
  run_once: true
  no_log: true
  register: __ray_token

- name: Start the workers
  meshfleet.compute._ray:
    stage: start
    secrets:
      token: "{{ __ray_token.secret | default('') }}"
  ignore_errors: true
  register: __ray_started

- name: Wait for every node to be alive at its address
  meshfleet.compute._ray:
    stage: await_members
  delegate_to: "{{ __ray.head }}"
  run_once: true

- name: Decide whether the change stays
  meshfleet.compute._ray:
    step: judge
  run_once: true
  register: __ray_plan

- name: Roll back
  ansible.builtin.include_tasks: roll_back.yml
  when: "'roll_back' in __ray_plan.stages"

- name: Fail where a node did not join
  meshfleet.compute._ray:
    stage: fail

- name: Drop what was kept for a rollback
  meshfleet.compute._ray:
    stage: confirm
