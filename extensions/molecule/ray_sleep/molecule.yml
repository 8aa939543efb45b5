---
# A drill: a chain of batch jobs finishes by itself, though a worker sleeps and the head reboots.
verifier:
  directory: ../../../tests/integration/ray_sleep
scenario:
  test_sequence: [create, converge, verify, destroy]
