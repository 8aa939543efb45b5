---
breaking_changes:
  - >-
    batch - a sized job on Slurm asks for all of each node's memory (``--mem=0``), also from your own template,
    unless it names memory itself. It used to get the site's default, which could be far less than its layout needs.
    On a site that forbids this, or where you share nodes, name the memory in ``slurm.directives`` or set
    ``slurm.without`` to ``[--mem]``. Finished results stay finished.
minor_changes:
  - batch - ``slurm.without`` drops built-in directives, and a memory directive replaces ``resources.memory``.
  - >-
    batch - reports show why Slurm keeps a task waiting, and ``state: finished`` fails on a reason that cannot clear,
    such as a time above the partition's limit.
bugfixes:
  - >-
    batch - where a site sets ``SBATCH_EXPORT=NONE``, ranks that ``srun`` started ran without the job's ``env`` and
    ``setup``, and could be marked done. Distrust such results, and run those jobs again in a new ``directory``.
  - batch - a point that Slurm has preempted and requeued counts as waiting, and is not queued a second time.
  - batch - submitting, waiting and the process that feeds the queue outlast an outage of Slurm's controller.
  - batch - a job that is submitted inside ``salloc`` or another job no longer inherits that job's variables.
  - batch - Slurm 26.05's "MaxJobCount limit reached" is taken as a full queue.
  - batch - with ``SBATCH_CLUSTERS``, or ``-M`` in a job's script, jobs are looked for and cancelled on their own cluster.
  - batch - a sized job's script and the lines of ``TaskFile`` work on a copied or moved run folder, not on the original.
  - batch - where Slurm ends a job before it runs, the report gives Slurm's state and reason.
