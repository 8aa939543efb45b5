---
- name: Validate
  ansible.builtin.import_tasks: validate.yml

- name: Say why the model is left as it is
  ansible.builtin.debug:
    msg: A change to the model needs all its hosts, and this run lacks {{ __llm_fleet.lacking | join(', ') }}.
  run_once: true
  when: __llm_fleet.lacking | length > 0

- name: Converge
  when: __llm_fleet.lacking | length == 0
  become: true
  # No running service is touched unless every host is ready for the change.
  any_errors_fatal: true
  block:
    - name: Survey the hosts
      meshfleet.compute.llm_survey:
        state: "{{ __llm.state }}"
        accelerator: "{{ __llm.accelerator }}"
        binaries: "{{ __llm.binaries }}"
        environment: "{{ __llm.environment }}"
      register: __llm_seen

    - name: Refuse hosts that serve another model
      meshfleet.compute.llm_check_fleet:
        settings: __llm
        observed: __llm_seen
      run_once: true

    - name: Plan, install and measure
      ansible.builtin.import_tasks: prepare.yml
      when: __llm.state == 'present'

    - name: Stop, change and start
      ansible.builtin.import_tasks: deploy.yml
