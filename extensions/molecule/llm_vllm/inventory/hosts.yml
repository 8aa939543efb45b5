---
llm:
  hosts:
    head:
    laptop:
  vars:
    llm_binaries: /home/pat/llama
    llm_threads: 1
    llm_probe_timeout: 30
    llm_models:
      chat:
        engine: vllm
        model: {repository: lab/smol}
        packages: [vllm-lab]
        python: /var/cache/meshfleet-lab/programs/vllm/env/bin/python
        pipeline_parallel: 2
        context: 2048
        parallel: 4
        arguments: "{{ lab_vllm_arguments }}"
        environment: "{{ lab_vllm_environment }}"
      small:
        model: "{{ small_model | default('/var/cache/meshfleet-lab/model/SmolLM2-135M-Instruct-q8_0.gguf') }}"
        hosts: [laptop]
        context: "{{ small_context | default(512) }}"
      embed:
        model: /var/cache/meshfleet-lab/embedding/all-MiniLM-L6-v2-q8_0.gguf
        task: embedding
        hosts: [head]
        idle_unload: "0:00:10"
tailnet:
  children:
    llm:
