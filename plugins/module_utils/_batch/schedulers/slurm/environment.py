"""The variables that must not reach Slurm's commands, and those that a point needs inside a Slurm job."""

from __future__ import annotations

import os
import re

# What Slurm, its MPI plugins and a site's prolog set for one job.
OF_A_JOB = re.compile(
    r"(SLURMD?|SRUN|PMIX?|SBATCH_(CPU|MEM)_BIND)(_.*)?|(CUDA|HIP|ROCR)_VISIBLE_DEVICES|GPU_DEVICE_ORDINAL"
    r"|ZE_AFFINITY_MASK|TMPDIR"
)
# These say how to reach Slurm.
OF_THE_SITE = ("SLURM_CONF", "SLURM_CONF_SERVER", "SLURM_CLUSTERS", "SLURM_JWT")
# A user's standing filters would hide our jobs, and the others do what `slurm.directives` may not.
INTERFERING = re.compile(r"(SQUEUE|SCANCEL|SINFO)_.*|SBATCH_(ARRAY_INX|ERROR|WAIT)")

# srun takes over sbatch's --export, so under NONE its tasks would lose the job's env and setup. The second
# variable beats the first, and sites set either in their profile.
EXPORT_ALL = {"SLURM_EXPORT_ENV": "ALL", "SRUN_EXPORT_ENV": "ALL"}


def of_the_outer_job() -> tuple[str, ...]:
    """The names that describe the job that we run in, such as salloc's. A new job would inherit them."""
    if "SLURM_JOB_ID" not in os.environ:
        return ()
    return tuple(name for name in os.environ if OF_A_JOB.fullmatch(name) and name not in OF_THE_SITE)


def for_a_point() -> dict[str, str]:
    return EXPORT_ALL if "SLURM_JOB_ID" in os.environ else {}
