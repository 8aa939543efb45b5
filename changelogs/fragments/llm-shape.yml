---
minor_changes:
  - llm - a download from a hub prints how much has arrived, every half minute.
  - llm - a run that finds the model as planned makes one module call on each host, and one more on the leader if the
    model's file is used in place.
  - llm - a port that Ray has is refused even while Ray is down, and the other way round. After upgrading, run all of
    ``site.yml`` once before ``--tags llm`` alone, so that the model's plan knows of Ray's object store.
breaking_changes:
  - llm - ``llm_environment`` may not set ``LLAMA_API_KEY`` or ``HF_TOKEN``, which every user of the host could read. Move
    them to ``llm_api_key`` and ``llm_hub_token``.
  - llm - ``llm_address`` may not name an interface that has several addresses. Give the address, or its network.
bugfixes:
  - llm - ``verify.yml`` failed when the whole group was marked absent. It and ``status.yml`` no longer ask hosts that are
    marked absent.
  - llm - a firewall chain that could not be loaded left the model stopped. The change is now rolled back.
