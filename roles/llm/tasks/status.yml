---
- name: Validate
  ansible.builtin.import_tasks: validate.yml

- name: Read each host's part of the model
  meshfleet.compute.llm_info:
  register: __llm_found
  ignore_unreachable: true

- name: Report on the model
  meshfleet.compute.subject_report:
    subject: llm
    found: __llm_found
    settings: "{{ __llm }}"
  run_once: true
  register: llm_report
