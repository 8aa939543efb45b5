---
# A drill: Sparks that have the vendor's network files. The tests boot and cable two pairs.
verifier:
  directory: ../../../tests/integration/roce_vendor
scenario:
  test_sequence: [verify]
