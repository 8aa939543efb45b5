---
# A real model over three hosts, none of which may hold it alone.
verifier:
  directory: ../../../tests/integration/llm
scenario:
  # The tests run the playbooks themselves.
  test_sequence: [create, verify, destroy]
