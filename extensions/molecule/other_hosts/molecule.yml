---
# A drill: sudo-rs, AMD GPUs, WSL, a vendor's index and aarch64. The tests make the hosts that they need.
verifier:
  directory: ../../../tests/integration/other_hosts
scenario:
  test_sequence: [verify]
