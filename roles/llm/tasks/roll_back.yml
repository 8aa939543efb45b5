---
- name: Stop the leader before its workers go back
  meshfleet.compute._llm:
    stage: stop_leader

- name: Start the hosts as they were
  meshfleet.compute._llm:
    stage: roll_back

- name: Wait until the earlier model answers
  meshfleet.compute._llm:
    stage: await_ready
  ignore_errors: true
  register: __llm_started

- name: See whether it serves as before
  meshfleet.compute._llm:
    step: report_rollback
  run_once: true
