---
# Every role at once: each tag, the status page, and teardown.
verifier:
  directory: ../../../tests/integration/whole_fleet
scenario:
  test_sequence: [create, verify, destroy]
