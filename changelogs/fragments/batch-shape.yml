---
minor_changes:
  - batch role - a run with nothing to wait for and no new result makes one module call on a host.
  - batch role - the entry points ``validate`` and ``apply`` are the two halves of ``main``.
bugfixes:
  - batch role - ``status.yml`` succeeds when ``batch_jobs`` has a template that cannot be read, and reports it.
  - batch role - a negative ``batch_wait_timeout`` is refused, where it ended the wait at once.
