---
# Jobs on a Slurm site, whose login node has no sudo and Python 3.6 as its default.
verifier:
  directory: ../../../tests/integration/batch
scenario:
  # The tests run the playbook themselves.
  test_sequence: [create, verify, destroy]
