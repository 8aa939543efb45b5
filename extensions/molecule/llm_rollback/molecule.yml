---
# Changes to a running model that have to wait, are killed, or do not come up.
verifier:
  directory: ../../../tests/integration/llm_rollback
scenario:
  # The tests run the playbooks themselves.
  test_sequence: [create, verify, destroy]
