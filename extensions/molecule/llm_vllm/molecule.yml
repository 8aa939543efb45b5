---
# Real vLLM over two hosts and two llama.cpp models behind one address, through faults and a change.
verifier:
  directory: ../../../tests/integration/llm_vllm
scenario:
  # The tests run the playbooks themselves.
  test_sequence: [create, verify, destroy]
