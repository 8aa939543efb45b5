---
# Inventory variables for the lab's vLLM, which runs on CPUs, and for its hub.
all:
  vars:
    llm_hub_url: http://mirror.lab:8001
    llm_hub_token: hub-secret
    llm_index_url: http://mirror.lab/programs/vllm-lab/simple
    llm_install_environment:
      PIP_TRUSTED_HOST: mirror.lab
    lab_vllm_arguments: [--dtype, float32, --enforce-eager, --max-num-batched-tokens, "256"]
    lab_vllm_environment:
      OMP_NUM_THREADS: "1"
      VLLM_CPU_OMP_THREADS_BIND: nobind
      TORCHDYNAMO_DISABLE: "1"
