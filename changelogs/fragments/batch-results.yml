---
breaking_changes:
  - >-
    batch - all that is inside a linked folder is an input, and so is an existing file that the command or ``setup`` names
    by its path. A job that writes to one is refused as changed. List that path under ``links`` as
    ``NAME: {path: PATH, track: false}``. Do the same for a link of more than 2,000,000 files or 1 TiB.
  - batch - an addition to ``files``, a removal from it, or a value of another type is a change. Set ``on_change`` to ``keep``
    if the results still hold.
  - batch - processes that still run 5 s after a point's command has ended are stopped. End a script with ``wait`` if it works in
    the background.
  - batch - files that you put in a waiting point's folder are set aside before it runs, unless the job has ``keep_partial``.
    List them under ``files``.
  - >-
    batch - a job is refused if its program may read an unchanged file in place of a config that has ``set``: from a link, from
    beside a Python script that is named by its whole path, or from ``files``. List the project under ``files``, or give the config a ``name``.
  - batch - ``on_change=redo`` also sets aside changed results that are outside the sweep.
  - batch - a run folder that this release has staged cannot be opened by an earlier one. Upgrade every controller that uses it.
bugfixes:
  - >-
    batch - finished points stay finished, but some earlier results are wrong. Distrust those of a job that wrote inside a
    folder of ``files``, or whose config lay inside such a folder, as in a Hydra project. Distrust those whose linked data or
    named script was edited before the job's last run, or whose ``files`` gained a module after they had finished. Distrust
    points that ran again after a cancel, if their command was wrapped in ``timeout`` or the like, and points on Ray that
    rewrote their config or ``params.json``. To redo any of them, give the job a new ``directory``, or delete those points'
    folders, and submit it.
  - >-
    batch - two fetches at once could leave points without some of their files. If that may have happened, give ``fetch`` a
    new folder.
  - batch - each point runs on its own copy of ``files``, and what it writes there is its output, on every scheduler.
  - batch - a config's copy stands wherever ``files`` has the original, and several configs may have one name.
  - batch - a cancelled point's processes have all ended before its folder is used again, and a point that outlives its driver
    keeps its slot and GPUs.
  - batch - a fetched result is set aside once its point is no longer done, and one unreadable point stops no other's fetch.
    Modes and links are fetched.
  - batch - a ``fetch`` folder inside ``files`` is no input, and a file that an input replaces is set aside, not deleted.
  - batch - a copied or moved run folder is its own.
  - batch - ``run.log`` is live for Python programs, and on Ray.
  - batch - Ray jobs wait their turn when there are more than the node has worker ports for.
  - batch - ``setup`` can use the job's own files. When it fails because ``~/.bashrc`` returns early, the error says so.
  - batch - a Bash script with ``trap "kill 0" EXIT`` can be done.
  - modules report the cause of an unexpected error, such as a full disk.
security_fixes:
  - batch - the output of a failing ``setup``, and short values in a failure's last lines, showed values of ``env``. They are
    hidden from four characters up.
