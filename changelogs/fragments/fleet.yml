---
release_summary: >-
  From one inventory: a private Ray cluster over Tailscale, a RoCE fabric, batch jobs and a model split over hosts.
major_changes:
  - Ray nodes heal without Ansible, and keep their old logs within ``ray_log_limit``.
  - A worker that is marked absent is drained, and a change that does not come up is rolled back.
  - "``ray_rotate_token`` replaces the cluster's token."
  - The inventory plugin ``tailscale`` lists a tailnet's machines, in groups by their tags.
  - "``status.yml`` also shows hardware and tailnet paths, puts problems first, and writes an HTML page."
breaking_changes:
  - >-
    On a fleet that an earlier commit set up, the first ``site.yml`` restarts each Ray node to start its watchdog. It waits
    for running work, so run it while the cluster is idle.
  - >-
    A new Ray or Python version, head port or head address is refused while a member is asleep or outside the limit. Wake
    it, or list it with ``ray_state`` set to ``absent``.
  - >-
    A number or truth value in a text variable is refused, as are numbers such as ``1:30`` and ``010``. Quote the first,
    and write the second in plain digits.
  - >-
    The Ray role's steps ``ray_install``, ``ray_check_paths`` and ``port_probe`` are now stages of ``ray_node``. Apply the
    role in their place.
security_fixes:
  - The firewall's table is restored at once when anything flushes the host's rule set.
