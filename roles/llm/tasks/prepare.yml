---
- name: Read the model
  meshfleet.compute.llm_model:
    settings: "{{ __llm }}"
    known: "{{ __llm_seen.llm.kept.model | default({}) }}"
  when: __llm_leads
  register: __llm_model

- name: Plan what to install and measure
  meshfleet.compute.llm_plan:
    members: "{{ __llm_fleet.members }}"
    settings: __llm
    observed: __llm_seen
    model: "{{ __llm_model.model }}"
  when: __llm_leads
  register: __llm_first

- name: Install llama.cpp
  vars:
    __llm_step: "{{ hostvars[__llm_fleet.leader].__llm_first.steps[inventory_hostname] }}"
  block:
    - name: Build it, once for each kind of host
      meshfleet.compute.llm_software:
        settings: "{{ __llm }}"
        step: "{{ __llm_step }}"
        source: "{{ hostvars[__llm_fleet.leader].__llm.source }}"
      when: __llm_step.makes or __llm_step.gives

    - name: Copy it to the other hosts of that kind
      meshfleet.compute.llm_software:
        settings: "{{ __llm }}"
        step: "{{ __llm_step }}"
      when: not __llm_step.has_build and not __llm_step.makes

    - name: Measure the devices and the round trips
      meshfleet.compute.llm_measure:
        build: "{{ __llm_step.build }}"
        accelerator: "{{ __llm_seen.llm.accelerator }}"
        threads: "{{ __llm_step.threads }}"
        environment: "{{ __llm.environment }}"
        known: "{{ __llm_step.known }}"
        held: "{{ __llm_step.held }}"
        targets: "{{ __llm_step.targets }}"
      # Hosts may be virtual, and share a machine.
      throttle: 1
      when: __llm_step.measures and not ansible_check_mode
      register: __llm_measured

- name: Plan the layers
  meshfleet.compute.llm_plan:
    members: "{{ __llm_fleet.members }}"
    settings: __llm
    observed: __llm_seen
    measured: __llm_measured
    model: "{{ __llm_model.model }}"
  when: __llm_leads
  register: __llm_plan

- name: Bring the model to the leader
  meshfleet.compute.llm_model:
    settings: "{{ __llm }}"
    bring: "{{ __llm_model.model }}"
  when: __llm_leads
