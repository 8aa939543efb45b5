---
# The cluster of the scenario `ray` meets each fault, and Ansible does not help.
verifier:
  directory: ../../../tests/integration/ray_healing
scenario:
  test_sequence: [create, converge, verify, destroy]
