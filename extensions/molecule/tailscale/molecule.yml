---
# The role tailscale alone, against Headscale and Tailscale's test server.
verifier:
  directory: ../../../tests/integration/tailscale
