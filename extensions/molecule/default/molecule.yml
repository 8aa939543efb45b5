---
# A fresh clone runs the embedded fleet, without root or a network.
verifier:
  directory: ../../../tests/integration/default
scenario:
  # The tests run the playbooks themselves.
  test_sequence: [create, verify, destroy]
