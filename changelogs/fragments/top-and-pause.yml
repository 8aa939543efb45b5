---
minor_changes:
  - "``meshfleet top`` shows each host's real CPU, memory, GPU, temperature and disk, and which job or model has reserved what."
  - "``meshfleet models`` shows each model's state, hosts, requests and tokens a second, and ``meshfleet logs MODEL`` its log.
    Both need a model that this release has started, which the first ``site.yml`` after the upgrade does."
  - "``meshfleet pause`` keeps new work off a machine until ``meshfleet resume``, also through a reboot. ``status.yml`` and
    ``verify.yml`` show its Ray node as ``paused``. It needs a node that this release has started, as the first ``site.yml`` does."
  - compute_facts - ``load=true`` also measures what is in use. The hardware reports of ``status.yml`` and ``facts.yml`` have it.
  - llm - llama.cpp serves ``/metrics``.
