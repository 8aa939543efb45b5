---
minor_changes:
  - >-
    The status page shows each host's real load beside what Ray has reserved, how full the shared storage is, and each
    sweep's best points with a plot of its metric against each parameter. Long tables scroll, and hosts with the same
    problem share one entry.
bugfixes:
  - The status page showed available storage in red, and storage that is not set up in green.
major_changes:
  - >-
    The command ``meshfleet`` also runs on the controller, where it reaches the inventory's hosts as Ansible does and
    merges their reports. ``make setup`` puts it in ``.venv/bin``. In an installed collection it is ``bin/meshfleet``.
