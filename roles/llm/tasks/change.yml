---
- name: Try the network, and install the gateway and the engines' packages
  meshfleet.compute._llm:
    stage: prepare

- name: Pull the images
  meshfleet.compute._llm:
    stage: pull_images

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

- name: Plan the models
  meshfleet.compute._llm:
    step: plan_models
  run_once: true

- name: Bring the files and images to the hosts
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

- name: Wait for the models that change to finish their requests
  meshfleet.compute._llm:
    stage: await_idle

- name: Save what serves now
  meshfleet.compute._llm:
    stage: save

- name: Stop their heads before any other rank
  meshfleet.compute._llm:
    stage: stop_heads

- name: Stop their workers
  meshfleet.compute._llm:
    stage: stop

# A host that cannot start stays in the run, to be rolled back. A head waits for its workers by itself.
- name: Close the ports, and start the models
  meshfleet.compute._llm:
    stage: start
  ignore_errors: true
  register: __llm_started

- name: See whether every service started
  meshfleet.compute._llm:
    step: check_start
  run_once: true

- name: Wait until the models answer
  meshfleet.compute._llm:
    stage: await_ready
  ignore_errors: true
  register: __llm_started

- name: Decide which changes stay
  meshfleet.compute._llm:
    step: judge
  run_once: true
  register: __llm_plan

- name: Roll back
  ansible.builtin.include_tasks: roll_back.yml
  when: "'roll_back' in __llm_plan.stages"

- name: Plan the gateway
  meshfleet.compute._llm:
    step: conclude
  run_once: true

- name: Serve the models at one address
  meshfleet.compute._llm:
    stage: open

- name: Remove what is no longer planned
  meshfleet.compute._llm:
    stage: finish

- name: Remove the models where they are marked absent
  meshfleet.compute._llm:
    stage: remove

- name: Fail if a model did not come up
  meshfleet.compute._llm:
    stage: fail
