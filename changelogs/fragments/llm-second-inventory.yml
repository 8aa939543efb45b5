---
breaking_changes:
  - llm - an inventory that has the leader of a running model and lacks one of its workers is refused. To drop a worker,
    list it with ``llm_state`` set to ``absent`` for one run.
  - llm - with ``llm_hub_token``, an ``http://`` hub is no longer reached through ``http_proxy``, which could read the
    token. If the hub needs the proxy, use its ``https://`` address.
bugfixes:
  - llm - a second inventory could take over or remove a host of a running model, and so end that model. It is refused.
security_fixes:
  - llm - the manual's ``curl`` command sent the API key to the proxy in ``http_proxy``. If you ran it with one set, give
    the model a new ``llm_api_key``.
