---
- name: Validate
  ansible.builtin.import_tasks: validate.yml

- name: Ask for a completion, see where the weights are, and check them
  meshfleet.compute._llm:
    stage: prove
  ignore_unreachable: true

- name: Report on the model
  meshfleet.compute._llm:
    step: report_proof
  run_once: true
  register: llm_report
