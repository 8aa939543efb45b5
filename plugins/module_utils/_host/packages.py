"""The distribution and its package manager."""

from __future__ import annotations

import shlex
import time
from dataclasses import dataclass

from .changes import Changes
from .host import Host
from .problem import Problem


@dataclass(frozen=True)
class Manager:
    query: str
    install: str
    # The low-level tools: they refuse to remove what another package needs, where apt and dnf would cascade.
    remove: str
    refresh: str
    remedy: str


MANAGERS = {
    "debian": Manager(
        query="dpkg-query --show --showformat=${db:Status-Status}",
        install="apt-get install --yes --no-install-recommends --no-remove -oDPkg::Lock::Timeout=120",
        remove="dpkg --remove",
        refresh="apt-get update",
        remedy="Check that the host reaches its package sources: sudo apt-get update",
    ),
    "fedora": Manager(
        query="rpm --query --queryformat=installed",
        install="dnf install --assumeyes --setopt=*.skip_if_unavailable=True",
        remove="rpm --erase",
        refresh="",
        remedy="Check that the host reaches its package sources: sudo dnf makecache",
    ),
    # No refresh: without a full upgrade, it would leave Arch partly upgraded.
    "arch": Manager(
        query="pacman --query",
        install="pacman --sync --needed --noconfirm",
        remove="pacman --remove --noconfirm",
        refresh="",
        remedy="Bring the host up to date first: sudo pacman -Syu",
    ),
}
FAMILIES = {"ubuntu": "debian", "rhel": "fedora", "centos": "fedora", **{name: name for name in MANAGERS}}
FRESH_SECONDS = 3600
# needrestart, which Ubuntu runs after every install, would restart the user's services.
QUIET = {"DEBIAN_FRONTEND": "noninteractive", "NEEDRESTART_SUSPEND": "1"}


def os_release(host: Host) -> dict[str, str]:
    text = host.read("/etc/os-release") or host.read("/usr/lib/os-release")
    return dict(word.split("=", 1) for word in shlex.split(text, comments=True) if "=" in word)


def lineage(release: dict[str, str]) -> list[str]:
    """The distribution's id, then those that it derives from."""
    return f"{release.get('ID', '')} {release.get('ID_LIKE', '')}".split()


def family(host: Host, *, wanted: str) -> str:
    release = os_release(host)
    for name in lineage(release):
        if name in FAMILIES:
            return FAMILIES[name]
    raise Problem(
        f"{wanted} is missing, and {release.get('PRETTY_NAME', 'this distribution')} is not of the "
        "Debian, Fedora or Arch family.",
        f"Install {wanted} yourself, then run this again.",
    )


def install(host: Host, changes: Changes, package: str, *, subject: str) -> None:
    manager = MANAGERS[family(host, wanted=package)]
    if not changes.note(f"package {package}", "absent", "installed"):
        return
    if not _installed(host, manager, package):
        changes.ledger.record(f"{subject}_package", package)
    argv = [*manager.install.split(), package]
    if _has_fresh_lists(host) and host.run(argv, timeout=1800, environment=QUIET).ok:
        return
    # An unrelated dead source fails the refresh; only the install shows whether that matters.
    refreshed = host.run(manager.refresh.split(), timeout=300) if manager.refresh else None
    done = host.run(argv, timeout=1800, environment=QUIET)
    if not done.ok:
        detail = f"\n{refreshed.stderr.strip()}" if refreshed and refreshed.stderr.strip() else ""
        raise Problem(f"Could not install {package}: {done.complaint}{detail}", manager.remedy)


def install_missing(host: Host, changes: Changes, names: list[str], *, subject: str) -> None:
    """Asked for a package that is there, the manager would upgrade it."""
    for package in names:
        if not _installed(host, MANAGERS[family(host, wanted=package)], package):
            install(host, changes, package, subject=subject)


def remove_ours(host: Host, changes: Changes, *, subject: str) -> list[str]:
    """Remove the packages that we installed for a subject. Returns a warning for each that has to stay."""
    warnings = []
    for package in changes.ledger.names(f"{subject}_package"):
        manager = MANAGERS[family(host, wanted=package)]
        if _installed(host, manager, package) and changes.note(f"package {package}", "installed", "absent"):
            done = host.run([*manager.remove.split(), package], timeout=600, environment=QUIET)
            if not done.ok:
                changes.diffs.pop()
                warnings.append(f"Kept {package}: {done.complaint}")
                continue
        changes.ledger.forget(f"{subject}_package", package)
    return warnings


def _has_fresh_lists(host: Host) -> bool:
    """A first run installs several packages, and one refresh does for all."""
    # Every refresh of apt's writes here.
    folder = host.path("/var/lib/apt/lists/partial")
    return folder.exists() and time.time() - folder.stat().st_mtime < FRESH_SECONDS


def _installed(host: Host, manager: Manager, package: str) -> bool:
    # dpkg also answers for packages that it merely remembers.
    answer = host.run([*manager.query.split(), package])
    return answer.ok and answer.stdout not in ("not-installed", "config-files")
