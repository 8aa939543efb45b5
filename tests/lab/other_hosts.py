"""Hosts unlike the lab's own: one whose sudo is sudo-rs, and an emulated aarch64 one."""

import shlex

from .layout import CACHE, PROGRAMS, STATE
from .shell import run, write

SUITE = "trixie"
SUDO_RS = PROGRAMS / "sudo-rs"
AARCH64 = CACHE / "aarch64"
AARCH64_PACKAGES = "base-files,bash,coreutils,dash,gcc,iproute2,libc6-dev,libibverbs-dev,python3"
# The start of an aarch64 program, as the kernel's binfmt_misc matches it. F opens QEMU before the chroot.
MAGIC = r"\x7fELF\x02\x01\x01" + r"\x00" * 9 + r"\x02\x00\xb7\x00"
MASK = r"\xff" * 7 + r"\x00" + r"\xff" * 8 + r"\xfe\xff\xff\xff"


def build(cached):
    cached("programs/sudo-rs", lambda folder: _extract(folder / "root", "sudo-rs"), SUITE)
    cached("aarch64", _build_aarch64, SUITE, AARCH64_PACKAGES)


def _build_aarch64(folder):
    _extract(folder / "qemu", "qemu-user")
    _extract(folder / "root", AARCH64_PACKAGES, "--architectures=arm64")
    # Packages' scripts would make these.
    (folder / "root/usr/bin/cc").symlink_to("gcc")
    write(folder / "root/etc/passwd", "root:x:0:0::/root:/bin/sh\n")
    write(folder / "root/etc/group", "root:x:0:\n")


def _extract(root, packages, *options):
    """No program of these packages runs, so any architecture will do."""
    run("mmdebstrap", "--variant=extract", f"--include={packages}", *options, SUITE, root)


def aarch64_launcher(*shared):
    """A program that runs its arguments on aarch64, where the `shared` folders are as they are here.

    Its binfmt_misc is a user namespace's own, which takes Linux 6.7, and leaves the machine's as it is.
    """
    folder = STATE / "aarch64"
    root = folder / "root"
    for part in ("upper", "work", "root", "binfmt"):
        (folder / part).mkdir(parents=True)
    layers = f"lowerdir={AARCH64}/root,upperdir={folder}/upper,workdir={folder}/work"
    run("mount", "-t", "overlay", "overlay", "-o", layers, root)
    for path in ("/dev", "/proc", "/sys", *shared):
        run("mount", "--mkdir", "--rbind", "--make-rslave", path, f"{root}{path}")
    rule = f":aarch64:M::{MAGIC}:{MASK}:{AARCH64}/qemu/usr/bin/qemu-aarch64:F"
    script = (
        f"mount -t binfmt_misc none {folder}/binfmt; printf %s '{rule}' > {folder}/binfmt/register; "
        f'exec chroot {root} "$@"'
    )
    launch = f'exec unshare --user --map-root-user --mount sh -ec {shlex.quote(script)} sh "$@"'
    write(folder / "launch", f"#!/bin/sh\n{launch}\n", 0o755)
    return folder / "launch"
