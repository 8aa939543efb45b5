---
# A drill: llama.cpp is compiled for a Spark's GPU. It needs no host.
verifier:
  directory: ../../../tests/integration/llm_cuda
scenario:
  test_sequence: [verify]
