---
# Three bare hosts become a Ray cluster over Tailscale.
verifier:
  directory: ../../../tests/integration/ray
scenario:
  test_sequence: [create, check, converge, idempotence, verify, destroy]
