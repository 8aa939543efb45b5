"""A Slurm site as users meet it: software behind `module load`, and Python 3.6 as the default."""

import os
import sys

from . import debian
from .layout import SITE
from .shell import run, write

INSTALLED = (
    "dbus environment-modules libpmix-dev munge openmpi-bin openssh-server procps python3 python3-mpi4py "
    "slurm-client slurmctld slurmd systemd systemd-sysv"
)
DISBATCH = "disbatch==3.0"
LOGIN, *NODES = SITE
# Small limits, so that a small sweep meets them. Each node claims more than the lab's machine may have.
SLURM_CONF = f"""\
ClusterName=lab
SlurmctldHost={LOGIN}
SlurmUser=slurm
StateSaveLocation=/var/lib/slurm/slurmctld
SlurmdSpoolDir=/var/lib/slurm/slurmd
SlurmctldPidFile=/run/slurmctld.pid
SlurmdPidFile=/run/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SlurmdParameters=config_overrides
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=sched_interval=1,batch_sched_delay=0,max_array_tasks=5
MaxArraySize=8
ReturnToService=2
MpiDefault=pmix
NodeName={",".join(NODES)} CPUs=4 RealMemory=4000
PartitionName=main Nodes=ALL Default=YES MaxTime=60
PartitionName=other Nodes=ALL MaxTime=60
PartitionName=closed Nodes=ALL State=DOWN
"""
MODULES = {
    "python": "prepend-path PATH /opt/python/bin",
    "disbatch": "prepend-path PATH /opt/disbatch/bin\nprepend-path PYTHONPATH /opt/disbatch",
}


def build(folder):
    root = debian.bootstrap(folder, "bookworm", INSTALLED, "make")
    write(root / "etc/slurm/slurm.conf", SLURM_CONF)
    write(root / "etc/slurm/cgroup.conf", "CgroupPlugin=cgroup/v1\n")
    for unit, hosts in (("slurmctld", [LOGIN]), ("slurmd", NODES)):
        conditions = "".join(f"ConditionHost=|{host}\n" for host in hosts)
        write(root / f"etc/systemd/system/{unit}.service.d/lab.conf", f"[Unit]\n{conditions}")
    _hide_slurm_from_plain_shells(root)
    _make_python_old(root)
    run(sys.executable, "-m", "pip", "install", "--no-compile", "--target", root / "opt/disbatch", DISBATCH)
    for program in (root / "opt/disbatch/bin").iterdir():
        write(program, "#!/opt/python/bin/python3\n" + program.read_text().partition("\n")[2], 0o755)
    for name, text in MODULES.items():
        write(root / "usr/share/modules/modulefiles" / name, f"#%Module\n{text}\n")


def _hide_slurm_from_plain_shells(root):
    (root / "opt/slurm/bin").mkdir(parents=True)
    for program in ("sbatch", "scancel", "scontrol", "sinfo", "squeue", "srun"):
        (root / "usr/bin" / program).rename(root / "opt/slurm/bin" / program)
    write(root / "etc/profile.d/slurm.sh", "PATH=/opt/slurm/bin:$PATH\n")


def _make_python_old(root):
    (root / "opt/python/bin").mkdir(parents=True)
    (root / "usr/bin/python3.11").rename(root / "opt/python/bin/python3")
    run(
        *("micromamba", "create", "--yes", "--channel=conda-forge", "--always-copy"),
        *("--prefix", root / "opt/old", "--relocate-prefix=/opt/old", "python=3.6"),
        env={**os.environ, "MAMBA_ROOT_PREFIX": str(root.parent / "mamba")},
    )
    (root / "usr/bin/python3").unlink()
    (root / "usr/bin/python3").symlink_to("/opt/old/bin/python3")
