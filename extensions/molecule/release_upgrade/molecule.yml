---
# A fleet, a fabric, a model and run folders that the last release set up, under today's playbooks.
verifier:
  directory: ../../../tests/integration/release_upgrade
scenario:
  # The tests run the playbooks themselves.
  test_sequence: [create, verify, destroy]
