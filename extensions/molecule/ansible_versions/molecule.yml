---
# The installed collection on the oldest and the newest ansible-core.
verifier:
  directory: ../../../tests/integration/ansible_versions
scenario:
  test_sequence: [create, verify, destroy]
