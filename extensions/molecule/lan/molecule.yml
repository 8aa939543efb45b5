---
# A drill: Ray without Tailscale, behind ufw and firewalld.
verifier:
  directory: ../../../tests/integration/lan
