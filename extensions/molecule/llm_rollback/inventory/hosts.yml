---
llm:
  hosts:
    head:
    server:
    laptop:
  vars:
    llm_model: /var/cache/meshfleet-lab/model/SmolLM2-135M-Instruct-q8_0.gguf
    llm_binaries: /home/pat/llama
    llm_context: 512
    llm_memory: 70MiB
    llm_threads: 1
tailnet:
  children:
    llm:
