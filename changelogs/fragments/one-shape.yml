---
minor_changes:
  - >-
    Each host has one budget of memory, GPUs and ports, in ``budget.json``. Ray and the model no longer take each
    other's ports while one is stopped. A host's part of a model lowers the memory that Ray offers there by default, so a
    change of model can restart Ray, once it is idle. To keep Ray as it is, set ``ray_memory``. After upgrading, run
    ``site.yml`` once without ``--tags``, which writes the budget.
  - A ``site.yml`` with nothing to change makes two module calls on a Ray host, in place of three.
  - The playbook ``teardown.yml`` checks every role's variables before it removes anything.
breaking_changes:
  - >-
    The modules that were steps of a role are replaced by one internal module for each role. The modules that stay are
    ``compute_facts``, ``cx7_facts``, ``firewall_chain`` and the four ``tailscale_*`` ones. If a playbook of yours calls
    ``ray_cluster_info`` or ``ray_proof``, import the role ``meshfleet.compute.ray`` with ``tasks_from: status`` or
    ``verify``, and read ``ray_report.report``.
  - >-
    The roles refuse the strategies ``free`` and ``host_pinned``. If a play of yours uses one, give the role a play with
    ``strategy: linear``. The collection's playbooks do so themselves.
