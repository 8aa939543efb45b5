---
major_changes:
  - >-
    The role and playbook ``batch`` stage sweeps, sized MPI jobs, and TOAST and ringdown_pipe configs on the hosts of
    the group ``batch``, run them locally, on Ray, Slurm or disBatch, and resume them. With them come the filters
    ``job_size`` and ``start_times``. TOML files need the Python library ``tomlkit`` on the controller.
minor_changes:
  - "``make up`` ends with a small sweep, in ``meshfleet-output/example``."
