---
# The cluster of the scenario `ray` is repaired, grows, shrinks and is torn down.
verifier:
  directory: ../../../tests/integration/ray_changes
scenario:
  test_sequence: [create, converge, verify, destroy]
