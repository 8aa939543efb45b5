---
# Two cabled Sparks that serve two models at one address. Replace the names with ones that `ssh NAME` reaches.
roce_ring:
  hosts:
    spark1:
    spark2:

# Your other devices reach the models over Tailscale. Without this group, the models answer only on spark1's localhost.
tailnet:
  children:
    roce_ring:

llm:
  hosts:
    spark1:  # The first host is the leader, which has the models' address and the API key.
    spark2:
  vars:
    llm_models:
      chat:
        model: {repository: Qwen/Qwen3-32B}
        context: 32768
        # Without an image, vLLM is installed with uv.
        # image: vllm/vllm-openai:v0.36.0
      embed:
        model: {repository: Qwen/Qwen3-Embedding-0.6B}
        task: embedding
        context: 8192
        hosts: [spark2]
        idle_unload: "0:15:00"
