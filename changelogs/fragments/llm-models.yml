---
major_changes:
  - llm - ``llm_models`` serves several models at one address, with vLLM, SGLang or llama.cpp, from an image or a Python environment.
    A model with ``idle_unload`` loads on request, and shares memory with others of its kind.
minor_changes:
  - llm - a model that hangs is restarted, on all its hosts together. After five failures within six hours it stays down until ``site.yml`` runs.
  - llm - the endpoint also answers on the leader's ``localhost``.
  - llm - a model that is about to change takes no new requests, so a change also succeeds under steady load.
breaking_changes:
  - llm - the leader needs HAProxy 2.4 or later, which ``site.yml`` installs from the distribution, and the ports ``llm_rpc_port`` and the next.
    On Debian 11, install HAProxy from backports first. The first run restarts the model, once its requests have finished.
security_fixes:
  - llm - other accounts on a model's hosts can no longer reach llama.cpp's RPC, which has no protection.
