---
# Real vLLM over two hosts, in Docker on one and in podman on the other.
verifier:
  directory: ../../../tests/integration/llm_containers
scenario:
  # The tests run the playbooks themselves.
  test_sequence: [create, verify, destroy]
