---
- name: Stop the heads before their workers go back
  meshfleet.compute._llm:
    stage: stop_heads

- name: Start the models as they were
  meshfleet.compute._llm:
    stage: roll_back

- name: Wait until the earlier models answer
  meshfleet.compute._llm:
    stage: await_ready
  ignore_errors: true
  register: __llm_started
