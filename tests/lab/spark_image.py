"""The disk, kernel and initial ramdisk of the lab's virtual Sparks."""

import lzma
import shutil
from pathlib import Path

from . import debian
from .layout import LOGIN_USER
from .shell import run, write

KERNEL = "linux-image-6.12-amd64"
INSTALLED = (
    "busybox-static dbus ethtool ibverbs-providers ibverbs-utils iproute2 iptables kmod netplan.io "
    "network-manager openssh-server perftest procps python3 sudo systemd systemd-sysv udev"
)
MIRRORED = "gcc libc6-dev libibverbs-dev"
BOOT_MODULES = ("virtio_pci", "virtio_blk", "crc32c_generic", "ext4")
# Each costs seconds of emulated CPU, and no test needs it.
MASKED = (
    "apt-daily.timer apt-daily-upgrade.timer dpkg-db-backup.timer e2scrub_all.timer e2scrub_reap.service "
    "fstrim.timer getty.target modprobe@.service systemd-logind.service systemd-networkd-wait-online.service "
    "NetworkManager-wait-online.service systemd-tmpfiles-clean.timer"
).split()
# A machine's own files travel in its ramdisk, so that all can share one disk image.
INIT = """#!/busybox sh
/busybox mount -t devtmpfs none /dev
for module in /modules/*; do /busybox insmod $module; done
/busybox mount -t ext4 /dev/vda /root
if [ ! -e /root/first-boot ]; then
    /busybox cp -a /own/. /root/
    /busybox chroot /root /bin/sh /first-boot
fi
exec /busybox switch_root /root /sbin/init
"""


def build(folder):
    download = f"cd /srv; apt-get download $(apt-cache depends {KERNEL} | grep -o linux-image-6.*+.*)"
    root = debian.bootstrap(folder, "bookworm", INSTALLED, MIRRORED, download)
    _unpack_kernel(folder, root)
    run("chroot", root, "/usr/sbin/useradd", "--create-home", "--shell=/bin/bash", LOGIN_USER)
    run("chroot", root, "systemctl", "mask", *MASKED)
    run("chroot", root, "systemctl", "disable", "NetworkManager", "systemd-networkd")
    run("mke2fs", "-q", "-t", "ext4", "-d", root, folder / "disk.img", "2G")
    run("rm", "-rf", "--one-file-system", root)


def _unpack_kernel(folder, root):
    """Unpacked, not installed: installing would build a large ramdisk for real hardware."""
    unpacked, ramdisk = folder / "kernel", folder / "ramdisk"
    (package,) = (root / "srv").glob("*.deb")
    run("dpkg", "--extract", package, unpacked)
    package.unlink()
    (modules,) = unpacked.glob("**/lib/modules/*")
    (root / "usr/lib/modules").mkdir(exist_ok=True)
    shutil.move(modules, root / "usr/lib/modules" / modules.name)
    shutil.move(unpacked / "boot" / f"vmlinuz-{modules.name}", folder / "vmlinuz")
    shutil.rmtree(unpacked)
    run("chroot", root, "/sbin/depmod", modules.name)

    for name in ("modules", "dev", "root"):
        (ramdisk / name).mkdir(parents=True)
    needed = run("chroot", root, "/sbin/modprobe", "-aS", modules.name, "--show-depends", *BOOT_MODULES)
    files = dict.fromkeys(line.split()[1] for line in needed.splitlines() if line.startswith("insmod"))
    for order, file in enumerate(files):
        packed = (root / Path(file).relative_to("/")).read_bytes()
        (ramdisk / f"modules/{order:02}.ko").write_bytes(lzma.decompress(packed))
    shutil.copy(root / "bin/busybox", ramdisk / "busybox")
    write(ramdisk / "init", INIT, 0o755)
