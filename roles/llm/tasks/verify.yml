---
- name: Validate
  ansible.builtin.import_tasks: validate.yml

- name: Ask for a completion, see where the weights are, and check them
  meshfleet.compute.llm_info:
    prove: true
  register: __llm_found
  ignore_unreachable: true

- name: Report on the model
  meshfleet.compute.subject_report:
    subject: llm_proof
    found: __llm_found
    settings: "{{ __llm }}"
  run_once: true
  register: llm_report
