---
ray_head:
  hosts:
    head:
ray_workers:
  hosts:
    server:
llm:
  hosts:
    head:
    server:
  vars:
    llm_model: {repository: lab/smol, file: SmolLM2-135M-Instruct-q8_0.gguf}
    # The tests serve this hub.
    llm_hub_url: http://mirror.lab:8080
    llm_hub_token: hub-secret
    llm_source: /var/cache/meshfleet-lab/llama/source.tar.gz
    llm_context: 512
    llm_memory: 110MiB
    llm_threads: 1
tailnet:
  children:
    llm:
  vars:
    ray_object_store_memory: 200MiB
roce_ring:
  hosts:
    spark1:
    spark2:
batch:
  hosts:
    head:
      # A result is the time of its run, so a point that ran again has another.
      batch_jobs:
        - name: local
          directory: runs/local
          command: [sh, -c, date +%s.%N > result]
          sweep: {n: [1, 2]}
          state: finished
          fetch: true
        - name: ray
          directory: runs/ray
          command: [sh, -c, date +%s.%N > result]
          sweep: {n: [1, 2]}
          scheduler: ray
          state: finished
          fetch: true
        # It runs until the test opens the gate, and fails if it is started again after that.
        - name: gated
          directory: runs/gated
          command: [sh, -c, 'test ! -e /run/gate && until test -e /run/gate; do sleep 0.2; done']
          scheduler: ray
          state: submitted
