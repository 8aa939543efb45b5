"""Slurm sites as users meet them, with their software behind `module load`.

The first has Slurm 22.05, MPI, and Python 3.6 as the default. The strict one has Slurm 24.11, a default
memory, preemption, accounting, a second cluster, and jobs that get none of the submitter's environment.
"""

import os
import sys

from . import debian
from .layout import SITE, STRICT_SITE, WEST
from .shell import run, write

INSTALLED = (
    "dbus environment-modules munge openssh-server procps python3 "
    "slurm-client slurmctld slurmd systemd systemd-sysv"
)
MPI = "libpmix-dev openmpi-bin python3-mpi4py"
DISBATCH = "disbatch==3.0"
# Small limits, so that a small sweep meets them. Each node claims more than the lab's machine may have.
SLURM_CONF = """\
ClusterName={cluster}
SlurmctldHost={login}
SlurmUser=slurm
StateSaveLocation=/var/lib/slurm/slurmctld
SlurmdSpoolDir=/var/lib/slurm/slurmd
SlurmctldPidFile=/run/slurmctld.pid
SlurmdPidFile=/run/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SlurmdParameters=config_overrides
SelectType=select/cons_tres
SchedulerParameters=sched_interval=1,batch_sched_delay=0,max_array_tasks=5
MaxArraySize=8
ReturnToService=2
NodeName={nodes} CPUs=4 RealMemory=4000
PartitionName=main Nodes=ALL Default=YES MaxTime=60
PartitionName=other Nodes=ALL MaxTime=60
PartitionName=closed Nodes=ALL State=DOWN
"""
LENIENT = """\
SelectTypeParameters=CR_CPU
MpiDefault=pmix
"""
# Slurm holds a requeued job back until its credential has expired, by default for two minutes.
STRICT = """\
SelectTypeParameters=CR_CPU_Memory
DefMemPerCPU=256
MpiDefault=none
PreemptType=preempt/partition_prio
PreemptMode=REQUEUE
AuthInfo=cred_expire=10
AccountingStorageType=accounting_storage/slurmdbd
AccountingStorageHost=login2
AccountingStorageEnforce=limits,qos
PartitionName=urgent Nodes=ALL MaxTime=60 PriorityTier=2 PreemptMode=OFF
"""
SLURMDBD_CONF = """\
DbdHost=login2
SlurmUser=slurm
PidFile=/run/slurmdbd/slurmdbd.pid
StorageType=accounting_storage/mysql
StorageUser=slurm
"""
# MariaDB knows the user of a local socket.
DATABASE_CONF = "[mariadbd]\ninit_file=/etc/mysql/slurm.sql\n"
DATABASE_USER = """\
CREATE USER IF NOT EXISTS slurm@localhost IDENTIFIED VIA unix_socket;
GRANT ALL ON slurm_acct_db.* TO slurm@localhost;
"""
# A new controller ends if slurmdbd is not up yet.
RESTART = "[Unit]\nStartLimitIntervalSec=0\n[Service]\nRestart=on-failure\nRestartSec=1\n"
MODULES = {
    "python": "prepend-path PATH /opt/python/bin",
    "disbatch": "prepend-path PATH /opt/disbatch/bin\nprepend-path PYTHONPATH /opt/disbatch",
}


def build(folder):
    root = debian.bootstrap(folder, "bookworm", f"{INSTALLED} {MPI}", "make")
    login, *nodes = SITE
    write(root / "etc/slurm/slurm.conf", _slurm_conf("lab", login, nodes) + LENIENT)
    write(root / "etc/slurm/cgroup.conf", "CgroupPlugin=cgroup/v1\n")
    _run_only_on(root, {"slurmctld": [login], "slurmd": nodes})
    _hide_slurm_from_plain_shells(root)
    _make_python_old(root)
    _add_modules(root, python="/opt/python/bin/python3")


def build_strict(folder):
    root = debian.bootstrap(folder, "trixie", f"{INSTALLED} mariadb-server slurmdbd", "make")
    (login, *nodes), (west,) = STRICT_SITE, WEST
    write(root / "etc/slurm/slurm.conf", _slurm_conf("lab", login, nodes) + STRICT)
    write(root / "etc/slurm/west.conf", _slurm_conf("west", west, [west]) + STRICT)
    write(root / "etc/slurm/cgroup.conf", "CgroupPlugin=disabled\n")
    daemons = {"slurmctld": [login, west], "slurmd": [*nodes, west], "slurmdbd": [login], "mariadb": [login]}
    _run_only_on(root, daemons)
    for unit in ("slurmctld", "slurmd", "slurmdbd"):
        write(root / f"etc/systemd/system/{unit}.service.d/restart.conf", RESTART)
    # A host takes the configuration that has its name, before any daemon starts.
    write(
        root / "etc/tmpfiles.d/slurm-cluster.conf", "L+? /etc/slurm/slurm.conf - - - - /etc/slurm/%H.conf\n"
    )
    _set_up_accounting(root)
    _hide_slurm_from_plain_shells(root)
    _add_modules(root, python="/usr/bin/python3")
    write(root / "etc/profile.d/export.sh", "export SBATCH_EXPORT=NONE SLURM_EXPORT_ENV=NONE\n")


def _slurm_conf(cluster, login, nodes):
    return SLURM_CONF.format(cluster=cluster, login=login, nodes=",".join(nodes))


def _run_only_on(root, hosts_by_unit):
    for unit, hosts in hosts_by_unit.items():
        conditions = "".join(f"ConditionHost=|{host}\n" for host in hosts)
        write(root / f"etc/systemd/system/{unit}.service.d/lab.conf", f"[Unit]\n{conditions}")


def _set_up_accounting(root):
    write(root / "etc/mysql/slurm.sql", DATABASE_USER)
    write(root / "etc/mysql/mariadb.conf.d/slurm.cnf", DATABASE_CONF)
    # Lab hosts lack the capability that its unit asks for.
    write(root / "etc/systemd/system/mariadb.service.d/plain.conf", "[Service]\nAmbientCapabilities=\n")
    # slurmdbd refuses a file that is not its user's alone.
    write(root / "etc/slurm/slurmdbd.conf", SLURMDBD_CONF, 0o600)
    run("chroot", root, "chown", "slurm:", "/etc/slurm/slurmdbd.conf")


def _add_modules(root, *, python):
    run(sys.executable, "-m", "pip", "install", "--no-compile", "--target", root / "opt/disbatch", DISBATCH)
    for program in (root / "opt/disbatch/bin").iterdir():
        write(program, f"#!{python}\n" + program.read_text().partition("\n")[2], 0o755)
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
