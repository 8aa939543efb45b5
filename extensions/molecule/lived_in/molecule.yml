---
# The controller is the head, hosts have joined already, and ufw is on.
verifier:
  directory: ../../../tests/integration/lived_in
scenario:
  # The tests run the playbooks themselves.
  test_sequence: [create, verify, destroy]
