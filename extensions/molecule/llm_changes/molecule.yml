---
# A model that is built from source, downloaded, and then changed while it runs.
verifier:
  directory: ../../../tests/integration/llm_changes
scenario:
  # The tests run the playbooks themselves.
  test_sequence: [create, verify, destroy]
