---
# Killed runs, upgrades, rollbacks and a new token. The tests run the playbooks themselves.
verifier:
  directory: ../../../tests/integration/ray_upgrades
scenario:
  test_sequence: [create, verify, destroy]
