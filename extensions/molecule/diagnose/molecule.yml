---
# A drill: diagnose.yml on a fleet with real secrets, and on a pair of Sparks. The tests make their hosts.
verifier:
  directory: ../../../tests/integration/diagnose
scenario:
  test_sequence: [verify]
