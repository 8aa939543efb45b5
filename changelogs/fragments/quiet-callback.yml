---
minor_changes:
  - The stdout callback ``meshfleet.compute.quiet`` prints what changed, what is under way, the reports, and each
    problem once. It is the default in a clone; elsewhere, set ``stdout_callback`` to it.
breaking_changes:
  - In a clone, playbooks no longer print task banners or the ``PLAY RECAP``. For a script that reads them, set
    ``ANSIBLE_STDOUT_CALLBACK=default``. Exit statuses are the same.
