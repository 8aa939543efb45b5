---
llm:
  hosts:
    head:
    server:
    outsider:
  vars:
    llm_source: /var/cache/meshfleet-lab/llama/source.tar.gz
    llm_context: 512
    llm_memory: 70MiB
    llm_threads: 1
tailnet:
  children:
    llm:
