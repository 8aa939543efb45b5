---
major_changes:
  - >-
    The role ``llm`` splits one GGUF model over the hosts of the group ``llm`` with llama.cpp, behind one
    OpenAI-compatible endpoint. With it comes the filter ``layer_plan``. It needs the Python library ``gguf`` on the
    controller.
