"""Where the lab keeps things, and which hosts it has."""

import os
from dataclasses import dataclass
from pathlib import Path

SOURCE = Path(__file__).resolve().parent
REPOSITORY = SOURCE.parents[1]
# Labs with different names can run side by side.
NAME = os.environ.get("MESHFLEET_LAB", "meshfleet-lab")
# Downloads and builds, kept between runs.
CACHE = Path("/var/cache/meshfleet-lab")
# Users' real programs. Every container sees them, read-only, at this path.
PROGRAMS = CACHE / "programs"
# A running lab's files, removed when it ends and again when the next one starts.
STATE = Path("/var/tmp", NAME)
CGROUP = NAME

GATEWAY = "10.77.0.1"
MIRROR_URL = "http://mirror.lab"
CONTROL_URL = "https://control.lab"
LOGIN_USER = "pat"
# Debian 12's. The laptop's system Python is newer, so uv has to supply this one there.
FLEET_PYTHON = "3.11"
# The mirror has it too, to upgrade from.
OLDER_RAY = "2.60.0"
# The ends of what we support, each with a Python that it runs on.
ANSIBLES = {
    "oldest-ansible": ("python=3.11", "ansible-core==2.19.0"),
    "newest-ansible": ("python=3.13", "ansible-core>=2.22,<2.23"),
}


@dataclass(frozen=True)
class Machine:
    name: str
    address: str
    image: str


MACHINES = {
    machine.name: machine
    for machine in (
        Machine("head", "10.77.0.11", "bookworm"),
        Machine("laptop", "10.77.0.12", "trixie"),
        Machine("server", "10.77.0.13", "bookworm"),
        Machine("outsider", "10.77.0.14", "bookworm"),
    )
}
# For measuring on many hosts.
CROWD = {f"many{n}": Machine(f"many{n}", f"10.77.0.{100 + n}", "bookworm") for n in range(1, 37)}
SUITES = sorted({machine.image for machine in MACHINES.values()})
# A Slurm site with one shared /home, and no sudo.
SITE = {
    machine.name: machine
    for machine in (
        Machine("login", "10.77.0.31", "slurm"),
        Machine("node1", "10.77.0.32", "slurm"),
        Machine("node2", "10.77.0.33", "slurm"),
    )
}
# A second one, on a newer Slurm, with the policies of a large site.
STRICT_SITE = {
    machine.name: machine
    for machine in (
        Machine("login2", "10.77.0.34", "slurm-strict"),
        Machine("node3", "10.77.0.35", "slurm-strict"),
        Machine("node4", "10.77.0.36", "slurm-strict"),
    )
}
# That site's other cluster, which `sbatch -M west` reaches. Its one host is also its controller.
WEST = {"west": Machine("west", "10.77.0.37", "slurm-strict")}
SITES = SITE | STRICT_SITE | WEST
SITE_HOME = STATE / "site-home"
HOSTS_FILE = f"127.0.0.1 localhost\n::1 localhost\n{GATEWAY} mirror.lab control.lab\n"


@dataclass(frozen=True)
class Spark:
    name: str
    address: str
    manager: str
    netplan: bool


@dataclass(frozen=True)
class SparkPort:
    netdev: str
    rdma_device: str
    port: int
    function: int


# One of each way to configure a network. The first is a real Spark's.
SPARKS = {
    spark.name: spark
    for spark in (
        Spark("spark1", "10.77.0.21", "NetworkManager", netplan=True),
        Spark("spark2", "10.77.0.22", "systemd-networkd", netplan=True),
        Spark("spark3", "10.77.0.23", "systemd-networkd", netplan=False),
        Spark("spark4", "10.77.0.24", "NetworkManager", netplan=False),
    )
}
# With two more like the first, for a ring of five and for the vendor's netplan files.
ALL_SPARKS = SPARKS | {
    f"spark{n}": Spark(f"spark{n}", f"10.77.0.{20 + n}", "NetworkManager", netplan=True) for n in (5, 6)
}
SPARK_PORTS = (
    SparkPort("enp1s0f0np0", "rocep1s0f0", port=0, function=0),
    SparkPort("enp1s0f1np1", "rocep1s0f1", port=1, function=0),
    SparkPort("enP2p1s0f0np0", "roceP2p1s0f0", port=0, function=1),
    SparkPort("enP2p1s0f1np1", "roceP2p1s0f1", port=1, function=1),
)
