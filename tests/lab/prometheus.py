"""Debian's Prometheus, unpacked where every host can run it."""

from .layout import PROGRAMS
from .shell import run

# It has promtool too.
PACKAGE = "prometheus"
BIN = PROGRAMS / "prometheus/usr/bin"


def build(folder):
    run("apt-get", "download", PACKAGE, cwd=folder)
    for package in folder.glob("*.deb"):
        run("dpkg-deb", "--extract", package, folder)
        package.unlink()
