---
# A drill: real NFS, which only the virtual Sparks can run. The tests boot them.
verifier:
  directory: ../../../tests/integration/storage
scenario:
  test_sequence: [verify]
