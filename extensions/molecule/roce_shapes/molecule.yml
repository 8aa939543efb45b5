---
# A drill: a pair, a ring of three and a switch. The tests boot and cable the hosts that each needs.
verifier:
  directory: ../../../tests/integration/roce_shapes
scenario:
  test_sequence: [verify]
