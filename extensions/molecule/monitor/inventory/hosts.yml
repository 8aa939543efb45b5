---
ray_head:
  hosts:
    head:
      ray_num_cpus: 1
batch:
  hosts:
    head:
llm:
  hosts:
    server:
  vars:
    llm_model: /var/cache/meshfleet-lab/model/SmolLM2-135M-Instruct-q8_0.gguf
    llm_binaries: /home/pat/llama
    llm_context: 512
    llm_threads: 1
tailnet:
  hosts:
    head:
    server:
    laptop:
  vars:
    monitor_down_after: 12
