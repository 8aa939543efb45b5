---
# A drill: the guides' own files and commands, from bare hosts. Each test boots the hosts that its guide needs.
verifier:
  directory: ../../../tests/integration/guides
  options:
    # One guide does not depend on another.
    exitfirst: false
scenario:
  test_sequence: [verify]
