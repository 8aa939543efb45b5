"""What this host really uses now: its CPUs, memory, GPUs and disks, and how hot it is. It needs no root."""

from __future__ import annotations

import contextlib
import os
import re
import time
from collections.abc import Iterator
from pathlib import PurePosixPath

from .._host import mounts
from .._host.host import Host, read_text
from . import amd, nvidia
from .contract import Disk, GpuLoad, Load, Sensor

SAMPLE_SECONDS = 0.25
DISK_KINDS = ("ext2", "ext3", "ext4", "xfs", "btrfs", "zfs", "f2fs", "bcachefs")
# No work is stored on these, and they may be full for good.
OTHER_FOLDERS = ("/boot", "/media", "/run", "/snap", "/var/snap")
# Reading drivetemp wakes a disk. A mainboard's AUXTIN inputs are often not connected, and read over 100.
IGNORED_SENSORS = re.compile(r"^drivetemp\b|\bAUXTIN")
HOTTEST_CELSIUS = 125


def measure(host: Host, *, seconds: float = SAMPLE_SECONDS, nvidia_seconds: float = 5) -> Load:
    """The CPUs are watched for `seconds`. nvidia-smi gets `nvidia_seconds`, and with 0 is not asked."""
    memory = {
        name: int(size) << 10 for name, size in re.findall(r"(\w+):\s*(\d+)", host.read("/proc/meminfo"))
    }
    total, used = memory["MemTotal"], memory["MemTotal"] - memory["MemAvailable"]
    gpus = []
    if nvidia_seconds:
        gpus += nvidia.load(host, host_memory=total, host_used=used, timeout=nvidia_seconds)
    gpus += amd.load(host, host_memory=total)
    # Last, and while we sleep, so that our own work is not counted.
    cpus, percent = _cpu_use(host, seconds)
    return Load(cpus, percent, total, used, gpus, hottest(host, gpus), disks(host))


def disks(host: Host) -> list[Disk]:
    """The local file systems that can be written, each once. A share is not touched: it may be asleep."""
    table, found = mounts.table(host), dict[str, Disk]()
    remote = [mount.point for mount in table if mount.is_remote and mount.kind != "autofs"]
    # A later mount hides an earlier one at its place.
    for mount in sorted({mount.point: mount for mount in table}.values(), key=lambda one: len(one.point)):
        is_disk = mount.kind in DISK_KINDS or mount.point == "/"
        is_left_out = any(map(PurePosixPath(mount.point).is_relative_to, [*remote, *OTHER_FOLDERS]))
        # The datasets of a pool share its room.
        device = mount.source.partition("/")[0] if mount.kind == "zfs" else mount.source
        if is_disk and not (is_left_out or mount.is_read_only or device in found):
            with contextlib.suppress(OSError):
                # A container has single files mounted, such as /etc/hosts.
                if host.path(mount.point).is_dir():
                    found[device] = _disk(host, mount.point)
    return sorted((disk for disk in found.values() if disk.size_bytes), key=lambda disk: disk.path)


def hottest(host: Host, gpus: list[GpuLoad]) -> Sensor | None:
    sensors = [*(Sensor(gpu.name, gpu.celsius) for gpu in gpus if gpu.celsius), *_sensors(host)]
    # A sensor without a reading gives 127, 255 or the like.
    believable = [sensor for sensor in sensors if sensor.celsius <= HOTTEST_CELSIUS]
    return max(believable, key=lambda sensor: sensor.celsius, default=None)


def _cpu_use(host: Host, seconds: float) -> tuple[int, float]:
    def ticks() -> tuple[int, int, int]:
        whole, *each = [line.split() for line in host.read("/proc/stat").splitlines() if line[:3] == "cpu"]
        # The fourth and fifth are idle and waiting for a disk. Guests, after the eighth, are in the first.
        times = [int(count) for count in whole[1:9]]
        return len(each), sum(times), sum(times[3:5])

    _, all_before, idle_before = ticks()
    time.sleep(seconds)
    count, all_after, idle_after = ticks()
    passed = all_after - all_before
    busy = 1 - (idle_after - idle_before) / passed if passed > 0 else 0
    # The kernel's count of waiting can run backwards.
    return count, round(100 * min(1.0, max(0.0, busy)), 1)


def _disk(host: Host, point: str) -> Disk:
    room = os.statvfs(host.path(point))
    usable = room.f_blocks - room.f_bfree + room.f_bavail
    return Disk(point, usable * room.f_frsize, room.f_bavail * room.f_frsize)


def _sensors(host: Host) -> Iterator[Sensor]:
    files = {}
    for file in sorted(host.path("/sys/class/hwmon").glob("*/temp*_input")):
        label = read_text(file.with_name(file.name.replace("_input", "_label")))
        files[file] = f"{read_text(file.with_name('name'))} {label}".strip()
    # Boards such as the Jetson have only these.
    for file in sorted(host.path("/sys/class/thermal").glob("thermal_zone*/temp")):
        files[file] = read_text(file.with_name("type"))
    for file, name in files.items():
        if (
            not IGNORED_SENSORS.search(name)
            and (thousandths := read_text(file)).isdigit()
            and int(thousandths)
        ):
            yield Sensor(name, round(int(thousandths) / 1000, 1))
