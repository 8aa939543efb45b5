---
# A model that the last release set up and damaged.
verifier:
  directory: ../../../tests/integration/llm_upgrade
scenario:
  # The tests run the playbooks themselves.
  test_sequence: [create, verify, destroy]
