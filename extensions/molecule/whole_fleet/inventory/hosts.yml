---
ray_head:
  hosts:
    head:
ray_workers:
  hosts:
    laptop:
    server:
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
batch:
  hosts:
    head:
      batch_jobs:
        - name: scan
          directory: scan
          command: [sh, -c, 'test $0 != 7 || ! echo The fit diverged.', "{n}"]
          sweep: {n: {stop: 24}}
          scheduler: ray
          state: submitted
        - name: train
          directory: train
          command: [sh, -c, 'test $0 -lt 9 || sleep 3600', "{n}"]
          sweep: {n: {stop: 16}}
          parallel: 2
          state: submitted
        - name: tune
          directory: tune
          files: ["{{ inventory_dir }}/../descend.py"]
          command: [python3, descend.py, "{rate}", "{momentum}", "{steps}"]
          sweep: {rate: {log_uniform: [0.001, 0.9]}, momentum: {uniform: [0, 0.9]}, steps: [50, 200]}
          samples: 20
          results: {file: metrics.json, minimize: loss}
          scheduler: ray
          state: submitted
roce_ring:
  hosts:
    spark1:
    spark2:
    spark3:
    spark4:
