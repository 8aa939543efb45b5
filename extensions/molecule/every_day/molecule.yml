---
# A drill: seeing and steering a fleet with the command `meshfleet`.
verifier:
  directory: ../../../tests/integration/every_day
  options:
    # Each file is a story of its own, and leaves the fleet as it found it.
    exitfirst: false
scenario:
  test_sequence: [create, converge, verify, destroy]
