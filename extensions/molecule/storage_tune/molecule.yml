---
# A drill: Ray Tune on a share that the user already has. The tests boot the hosts and mount it.
verifier:
  directory: ../../../tests/integration/storage_tune
scenario:
  test_sequence: [verify]
