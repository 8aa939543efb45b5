---
major_changes:
  - >-
    The command ``meshfleet`` shows and steers jobs without Ansible. ``meshfleet jobs`` lists every job with its state,
    progress and time left, ``meshfleet jobs JOB`` its points and why any waits, and ``meshfleet results JOB`` ranks a
    sweep, also while it runs. ``batch.yml`` installs it on each batch host without root, as ``~/.local/bin/meshfleet``,
    and ``teardown.yml`` removes it.
minor_changes:
  - >-
    batch - ``status.yml`` also lists the jobs that have no definition in this run, from the host's record. In
    ``status.json`` their ``wanted`` is empty. A run folder of an earlier release is listed once ``batch.yml`` has run on it,
    or after ``meshfleet jobs PATH``.
  - >-
    batch - reports give a running job's ``seconds_left``. A job that was cancelled has the state ``cancelled``, and one
    whose run folder cannot be read has the state ``unknown``. ``status.yml`` names each sweep's best point.
  - batch - points whose tracebacks differ only in their own folder are reported as one problem.
