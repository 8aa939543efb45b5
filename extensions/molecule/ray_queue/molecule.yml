---
# A drill: more batch jobs than a small node has ports, and points that outlive their driver.
verifier:
  directory: ../../../tests/integration/ray_queue
scenario:
  test_sequence: [create, converge, verify, destroy]
