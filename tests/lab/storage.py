"""What the storage drills install from the mirror: NFS for the virtual Sparks, and what Ray Tune adds."""

import sys

from . import debian
from .layout import FLEET_PYTHON, MIRROR_URL
from .shell import run

MIRRORED = "nfs-kernel-server nftables"
# The rest of ray[tune] comes with ray[data], which the mirror's index has.
TUNE = "tensorboardX==2.6.5"
APT_SOURCE = f"deb [trusted=yes] {MIRROR_URL}/storage/debs ./\n"


def build(folder):
    run("rm", "-rf", "--one-file-system", debian.bootstrap(folder, "bookworm", "dash", MIRRORED))
    download = (sys.executable, "-m", "pip", "download", "--only-binary=:all:", "--no-deps")
    run(*download, "--python-version", FLEET_PYTHON, "--dest", folder / "wheels", TUNE)
