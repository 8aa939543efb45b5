---
minor_changes:
  - llm - an entry of ``llm_models`` can take its settings from a sparkrun or spark-vllm-docker ``recipe``.
  - llm - tensor and pipeline sizes, ranks, context and memory for vLLM and SGLang are planned from a model's ``config.json``.
