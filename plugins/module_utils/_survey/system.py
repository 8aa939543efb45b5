"""For a diagnosis: a host's versions and drivers, what we store on it, and its recent logs."""

from __future__ import annotations

import contextlib
import fnmatch
import itertools
import os
import re
import stat
import sys
from collections.abc import Iterator
from pathlib import Path

from .._compute import facts
from .._host import accounts
from .._host.host import Host, read_text
from .._host.ledger import SYSTEM_STATE
from . import secrets
from .contract import System, Wanted
from .recording import MOST_BYTES, Recorder

PACKAGES = (
    "*nvidia* *cuda* *nccl* *rocm* *mlnx* rdma-core perftest iproute2 netplan.io network-manager nftables"
)
COMMANDS = [
    ["uname", "--kernel-name", "--kernel-release", "--kernel-version", "--machine"],
    [sys.executable, "--version"],
    ["systemctl", "--version"],
    ["sudo-rs", "--version"],
    ["systemctl", "list-units", "--all", "--plain", "--no-legend", "meshfleet*"],
    ["nvidia-smi", "--query-gpu=name,driver_version,vbios_version,compute_cap", "--format=csv"],
    ["dpkg-query", "--show", *PACKAGES.split()],
    ["rpm", "--query", "--all", *PACKAGES.split()],
    ["ip", "-json", "address", "show"],
    ["ip", "-json", "route", "show"],
    ["nft", "list", "table", "inet", "meshfleet"],
]
FILES = [
    "/etc/os-release",
    "/etc/dgx-release",
    "/proc/driver/nvidia/version",
    *(f"/sys/class/dmi/id/{name}" for name in ("sys_vendor", "product_name", "bios_version")),
    *(f"/sys/module/{name}/version" for name in ("nvidia", "amdgpu", "mlx5_core")),
]
OUR_FOLDERS = [str(SYSTEM_STATE), "/etc/meshfleet", "/opt/meshfleet"]
DRIVERS = re.compile(r"mlx5|nvidia|NVRM|amdgpu|kfd|rdma|infiniband|rxe|out of memory", re.IGNORECASE)
LOG_LINES, KERNEL_LINES = 300, 5000
# Our own files lie near the top, in small folders.
DEPTH, MOST_ENTRIES = 4, 200
FIRST_LOGIN_ID, NOBODY = 1000, 65534


def survey(real: Host, wanted: Wanted) -> System:
    homes = [str(Path(home).expanduser().resolve()) for home in wanted.homes]
    recorder, gaps = Recorder(real, homes), []
    host, compute = recorder.host, None
    for argv in COMMANDS:
        host.run(argv, timeout=20)
    for file in FILES:
        host.read(file)
    try:
        compute = facts.gather(host, timeout=10)
    except Exception as error:  # Unforeseen hardware is what a diagnosis is for, and the record has it.
        gaps.append(f"The hardware was not counted: {error!r}")
    known, logs, closed = _read_our_files(real, host, homes)
    if closed:
        gaps.append(f"Its logs are left out: without root, the secrets in {closed[0]} could not be hidden.")
    logs = {} if closed else {**logs, **_journal(real, wanted.units)}
    domains = re.findall(r"(?m)^(?:search|domain)\s(.*)", real.read("/etc/resolv.conf"))
    return System(
        recorder.record(),
        compute,
        logs,
        known,
        gaps,
        os.uname().nodename,
        _users(real),
        " ".join(domains).split(),
    )


def _read_our_files(
    real: Host, recorded: Host, homes: list[str]
) -> tuple[dict[str, str], dict[str, str], list[str]]:
    """Records the stored formats. Returns the secrets, the log files, and the paths that were closed."""
    known: dict[str, str] = {}
    logs: dict[str, str] = {}
    closed: list[str] = []
    for folder in (*OUR_FOLDERS, *homes):
        for path in _our_files(real.path(folder), DEPTH, closed):
            name = f"/{path.relative_to(real.root)}"
            # Without root, tasks write as the user that we run as. Their files lie deeper than ours.
            is_ours = folder not in homes or len(Path(name).relative_to(folder).parts) <= 2
            text = read_text(path) if path.stat().st_size <= MOST_BYTES else ""
            if path.suffix == ".log" and is_ours:
                logs[name] = _tail(path)
            elif not path.stat().st_mode & stat.S_IROTH:
                known.update(secrets.of_private_file(path.name, text))
            if is_ours and (secrets.stored_document(text) or folder == "/etc/meshfleet"):
                recorded.read(name)
    return known, logs, closed


def _our_files(folder: Path, depth: int, closed: list[str]) -> Iterator[Path]:
    """Not those in a service user's folders, which tasks wrote. What it may not read is added to `closed`."""
    try:
        owner, entries = folder.stat().st_uid, sorted(itertools.islice(folder.iterdir(), MOST_ENTRIES))
    except PermissionError:
        closed.append(str(folder))
        return
    except OSError:
        return
    for entry in entries:
        with contextlib.suppress(FileNotFoundError):
            status = entry.lstat()
            if stat.S_ISDIR(status.st_mode) and depth > 1 and status.st_uid == owner:
                yield from _our_files(entry, depth - 1, closed)
            elif stat.S_ISREG(status.st_mode) and os.access(entry, os.R_OK):
                yield entry
            elif stat.S_ISREG(status.st_mode):
                closed.append(str(entry))


def _tail(path: Path) -> str:
    with path.open("rb") as file:
        is_cut = file.seek(max(0, path.stat().st_size - MOST_BYTES)) > 0
        lines = file.read(MOST_BYTES).decode(errors="replace").splitlines(keepends=True)
    # A line that is cut could show the end of a secret.
    return "".join((lines[1:] if is_cut else lines)[-LOG_LINES:])


def _journal(host: Host, patterns: list[str]) -> dict[str, str]:
    """Each unit on its own, so that one that restarts in a loop crowds out no other."""

    def read(*options: str) -> str:
        return host.run(
            ["journalctl", "--no-pager", "--quiet", "--all", "--output=short-iso", *options]
        ).stdout

    loaded = host.run(["systemctl", "list-units", "--all", "--plain", "--no-legend", *patterns]).stdout
    units = {*loaded.split(), *read("--field=_SYSTEMD_UNIT").split()}
    ours = sorted({unit for pattern in patterns for unit in fnmatch.filter(units, pattern) if "." in unit})
    logs = {unit: read(f"--unit={unit}", f"--lines={LOG_LINES}") for unit in ours}
    kernel = read("--dmesg", f"--lines={KERNEL_LINES}").splitlines(keepends=True)
    logs["kernel"] = "".join([line for line in kernel if DRIVERS.search(line)][-LOG_LINES:])
    return {unit: text for unit, text in logs.items() if text}


def _users(host: Host) -> list[str]:
    """From the file, since a site's directory may list thousands."""
    entries = re.findall(r"(?m)^([^:\n]+):[^:]*:(\d+):", host.read("/etc/passwd"))
    return [accounts.login_user(), *(name for name, uid in entries if FIRST_LOGIN_ID <= int(uid) < NOBODY)]
