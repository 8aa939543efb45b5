---
# Alerts to a receiver in the lab, and metrics that a real Prometheus reads.
verifier:
  directory: ../../../tests/integration/monitor
scenario:
  # The tests run the playbooks themselves.
  test_sequence: [create, verify, destroy]
