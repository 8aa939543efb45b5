---
# Four virtual Sparks, cabled in a shuffled ring and with no addresses, become a fabric.
verifier:
  directory: ../../../tests/integration/roce
scenario:
  # The tests make the second run themselves, to count its calls.
  test_sequence: [create, converge, verify, destroy]
