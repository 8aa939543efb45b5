---
- name: Build llama.cpp, once for each kind of host
  meshfleet.compute._llm:
    stage: build

- name: Copy it to the other hosts of that kind
  meshfleet.compute._llm:
    stage: copy_build

- name: Measure the devices and the round trips
  meshfleet.compute._llm:
    stage: measure
  # Hosts may be virtual, and share a machine.
  throttle: 1

- name: Plan the layers
  meshfleet.compute._llm:
    step: plan_layers
  run_once: true

- name: Bring the model to the leader
  ansible.builtin.import_tasks: supply.yml

- name: Give each host its plan
  meshfleet.compute._llm:
    step: compare_hosts
  run_once: true

- name: Compare each host with its plan
  meshfleet.compute._llm:
    stage: preview

- name: Decide what to do
  meshfleet.compute._llm:
    step: review
  run_once: true

- name: Wait for the leader to finish its requests
  meshfleet.compute._llm:
    stage: await_idle

- name: Save what serves now
  meshfleet.compute._llm:
    stage: save

- name: Stop the leader before any host changes
  meshfleet.compute._llm:
    stage: stop_leader

- name: Stop the workers that change
  meshfleet.compute._llm:
    stage: stop

# A host that cannot start stays in the run, to be rolled back. The leader waits for its workers by itself.
- name: Close the ports, and start the services
  meshfleet.compute._llm:
    stage: start
  ignore_errors: true
  register: __llm_started

- name: See whether every service started
  meshfleet.compute._llm:
    step: check_start
  run_once: true

- name: Wait until the model answers
  meshfleet.compute._llm:
    stage: await_ready
  ignore_errors: true
  register: __llm_started

- name: Decide whether the change stays
  meshfleet.compute._llm:
    step: judge
  run_once: true
  register: __llm_plan

- name: Roll back
  ansible.builtin.include_tasks: roll_back.yml
  when: "'roll_back' in __llm_plan.stages"

- name: Fail if the model did not come up
  meshfleet.compute._llm:
    stage: fail

- name: Drop the earlier files and builds
  meshfleet.compute._llm:
    stage: confirm

- name: Remove the service where no layer is planned
  meshfleet.compute._llm:
    stage: retire

- name: Remove the model where it is marked absent
  meshfleet.compute._llm:
    stage: remove
