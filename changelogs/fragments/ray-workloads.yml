---
bugfixes:
  - ray - a ``runtime_env`` with ``pip`` or ``uv`` packages failed with "No module named pip". It now installs from the
    fleet's index or wheelhouse. ``site.yml`` adds pip to an existing environment, and changes no other package.
  - ray - the actors that Ray Data and Ray Train leave behind no longer hold up a restart, a removal or a teardown.
minor_changes:
  - ray - with ``ray_wheelhouse_only=false``, a ``runtime_env`` uses the index as well as the wheelhouse.
breaking_changes:
  - ray - index URLs and ``ray_install_environment`` are now stored on each node for Ray's service user, so whoever can
    run a task can read them. If they hold a credential that can do more than read packages, replace it before
    ``site.yml``.
