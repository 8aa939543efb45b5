---
# Jobs on Slurm 24.11, with a default memory, preemption, export rules, limits, two clusters and an outage.
verifier:
  directory: ../../../tests/integration/slurm_site
scenario:
  # The tests run the playbook themselves.
  test_sequence: [create, verify, destroy]
