---
minor_changes:
  - batch role - a run with nothing to wait for and no new result makes one module call on a host.
  - batch role - the entry points ``validate`` and ``apply`` are the two halves of ``main``.
breaking_changes:
  - batch role - jobs run as the login user in your own playbooks too, whatever ``become`` says, as they do in
    ``batch.yml``. To run them as another user, log in as that user with ``ansible_user``.
bugfixes:
  - batch role - ``status.yml`` succeeds when ``batch_jobs`` has a template that cannot be read, and reports it.
  - batch role - a negative ``batch_wait_timeout`` is refused, where it ended the wait at once.
