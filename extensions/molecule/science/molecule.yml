---
# A drill: the real ringdown and TOAST, on the Slurm site.
verifier:
  directory: ../../../tests/integration/science
scenario:
  # The tests run the playbook themselves.
  test_sequence: [create, verify, destroy]
