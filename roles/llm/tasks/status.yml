---
- name: Validate
  ansible.builtin.import_tasks: validate.yml

- name: Read each host's parts of the models
  meshfleet.compute._llm:
    stage: status
  ignore_unreachable: true

- name: Report on the models
  meshfleet.compute._llm:
    step: report_status
  run_once: true
  register: llm_report
