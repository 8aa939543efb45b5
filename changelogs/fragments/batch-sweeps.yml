---
minor_changes:
  - batch - ``needs`` makes a chain of jobs, which one submission runs with the controller gone. New or changed results upstream
    make the jobs downstream run again.
  - batch - ``timeout`` and ``retries`` work on every scheduler, and the attempts are kept.
  - batch - ``resources`` takes fractions of a GPU, ``accelerator`` and ``hosts``. A Ray job whose only fitting nodes are away waits for them.
  - batch - a job carries on after a restart of Ray's head, and after a reboot of the batch host. For that it installs a user's
    systemd unit or a crontab line while it runs.
  - batch - quick points run several times as fast on ``local`` and ``ray``. A job without ``setup`` starts its command without a shell.
breaking_changes:
  - batch - a user's ``local`` jobs on one host share its CPUs, memory and GPUs, where each used to take them all. Jobs that must
    run side by side need ``resources`` that fit together, or a larger ``parallel``.
bugfixes:
  - batch - a point whose Ray node sleeps, freezes or reboots runs elsewhere as soon as Ray gives the node up. It used to count as
    running for five more minutes, and then waited for the next submission.
