---
# A drill: a ring of five Sparks, and the all-reduce over Gloo. The tests boot the hosts.
verifier:
  directory: ../../../tests/integration/roce_five
scenario:
  test_sequence: [verify]
