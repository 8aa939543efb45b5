---
# Weights and images that one host fetches for three, with Docker and podman.
verifier:
  directory: ../../../tests/integration/llm_supply
scenario:
  # The tests make their hosts, and run the playbooks themselves.
  test_sequence: [verify, destroy]
