---
minor_changes:
  - batch role - ``project`` runs each point in a copy of a project, less ``.gitignore``, ``exclude`` and the files that configure Ansible.
  - batch role - a project's ``uv.lock``, ``pyproject.toml`` or ``requirements.txt``, and a job's ``packages``, become the point's
    Python environment on every scheduler.
  - batch role - only files that a run folder lacks are sent, and its sets of inputs share those that did not change.
  - batch role - ranges take ``log``, and ``samples`` draws from ``uniform`` and ``log_uniform``.
  - batch role - ``results`` writes a ranked ``results.csv``, and the run ends with the best points.
  - batch role - ``fetch`` takes ``to`` and ``only``, and resumes inside a large point.
  - batch role - ``batch_only`` chooses jobs, and ``batch_on_change`` applies to all.
  - ray role - an embedded node installs on a Python that has no ``ensurepip``.
  - The controller needs ``pathspec`` for jobs with a ``project``. Run ``make setup``, or install ``requirements.txt`` again.
