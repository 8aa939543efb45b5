---
- name: Look at the hardware, addresses, ports and the running models
  meshfleet.compute._llm:
    stage: observe
  become: true

- name: Refuse hosts that serve another inventory's models
  meshfleet.compute._llm:
    step: check_hosts
  run_once: true

- name: Read the models
  meshfleet.compute._llm:
    stage: read_models
  become: true
  any_errors_fatal: true

- name: Compare the models with their plans
  meshfleet.compute._llm:
    step: compare
  run_once: true
  register: __llm_plan

- name: End here if nothing differs, or a host is missing
  ansible.builtin.meta: end_role
  when: __llm_plan.is_done

- name: Change the models
  ansible.builtin.include_tasks:
    file: change.yml
    apply:
      become: true
      # No running service is touched unless every host is ready for the change.
      any_errors_fatal: true
