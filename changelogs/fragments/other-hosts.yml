---
minor_changes:
  - "``playbooks/diagnose.yml`` writes one archive for a bug report, without secrets and with pseudonyms for names and addresses."
  - "``verify.yml`` sends traffic between the hosts of ``tailnet``, and checks that a role that is marked absent is gone."
breaking_changes:
  - >-
    ``verify.yml`` fails if it has checked nothing, as on an inventory with only ``batch``; run ``status.yml`` there.
    It also fails on a host of ``tailnet`` that is asleep; leave that out with ``--limit``.
security_fixes:
  - An error in a secret's template, such as a key with ``{{`` in it, no longer quotes parts of the secret. It gives the file and line.
bugfixes:
  - "``-K`` works with sudo-rs on every supported ansible-core."
  - A host that does not run Linux is refused with that cause.
  - NVIDIA GPUs are found under WSL.
  - >-
    ray - with ``HIP_VISIBLE_DEVICES`` in ``ray_environment``, each task gets its own of those GPUs. A node offers as many
    as that or ``CUDA_VISIBLE_DEVICES`` chooses, and an integrated AMD GPU is not handed out in place of a discrete one.
  - >-
    ray - only the vendor's own packages come from ``ray_pip_index_url``, and not its old copies of others. An existing
    environment keeps its packages until ``ray_pip_packages`` or a version changes.
  - ray - a node starts again after its temporary or work folder was deleted, and ``site.yml`` restarts one that has lost its sockets.
  - ray - ``verify.yml`` passes once a cluster that is marked absent is gone.
  - tailscale - a change of tags forces a new login, without which Tailscale's service ignores the key.
  - tailscale - a new login keeps the relay server's settings and the advertised services.
  - tailscale - Kali, Parrot and other derivatives that do not name their base get Debian's packages.
  - tailscale inventory - the Mac app is found without a ``tailscale`` command.
