---
# A drill: proxies, runtime_env packages and Ray Data, on a cluster that the last release set up.
verifier:
  directory: ../../../tests/integration/ray_workloads
scenario:
  # The tests run the playbooks themselves.
  test_sequence: [create, verify, destroy]
