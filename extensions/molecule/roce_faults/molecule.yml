---
# A drill: the ring of four under faults, reboots and other people's rules.
verifier:
  directory: ../../../tests/integration/roce_faults
scenario:
  test_sequence: [create, verify, destroy]
