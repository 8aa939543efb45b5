major_changes:
  - >-
    storage - a new role. The host in the group ``storage`` serves one folder to the Ray hosts over NFS, or
    ``storage_existing`` checks a share of yours. Tasks and ``meshfleet-run`` get it as ``MESHFLEET_SHARED``, so Ray Tune
    can save checkpoints. See ``docs/reference/storage.md``.
minor_changes:
  - ray - the embedded node has a plain folder as ``MESHFLEET_SHARED``, and restarts once to take it.
breaking_changes:
  - >-
    The inventory group ``storage`` now has a meaning. If you have a group of that name for another purpose, rename it
    before you run ``site.yml``.
