---
- name: Validate
  ansible.builtin.import_tasks: validate.yml

- name: Ask each model, see where the weights are, and check them
  meshfleet.compute._llm:
    stage: prove
  ignore_unreachable: true

- name: Report on the models
  meshfleet.compute._llm:
    step: report_proof
  run_once: true
  register: llm_report
