"""Where each distribution gets Tailscale: the vendor's repository, or a mirror of it."""

from __future__ import annotations

from pathlib import Path

from .._host import packages
from .._host.changes import MANAGED, Changes
from .._host.host import Host
from .._host.problem import Problem
from .desired import checked_repository

# The vendor's own file names: a second source for one repository would stop apt altogether.
APT_KEY = Path("/usr/share/keyrings/tailscale-archive-keyring.gpg")
APT_SOURCE = Path("/etc/apt/sources.list.d/tailscale.list")
DNF_SOURCE = Path("/etc/yum.repos.d/tailscale.repo")
# For a derivative that does not name its base. The vendor's programs are static, so any suite runs there.
ANY_DEBIAN = "bookworm"
FILES = (APT_SOURCE, APT_KEY, DNF_SOURCE)


def add(host: Host, changes: Changes, base_url: str) -> None:
    """A source that the user already has is used as it is. Arch packages Tailscale itself."""
    family, release = packages.family(host, wanted="Tailscale"), packages.os_release(host)
    base_url = checked_repository(base_url)
    if family == "debian" and not _users_own(changes, APT_SOURCE, APT_SOURCE.with_suffix(".sources")):
        distribution, codename = apt_suite(release)
        if not _users_own(changes, APT_KEY):
            changes.file(APT_KEY, _download(f"{base_url}/{distribution}/{codename}.noarmor.gpg"))
        source = f"deb [signed-by={APT_KEY}] {base_url}/{distribution} {codename} main"
        changes.file(APT_SOURCE, f"# {MANAGED}\n{source}\n")
    elif family == "fedora" and not _users_own(changes, DNF_SOURCE):
        url = f"{base_url}/{dnf_folder(release)}"
        changes.file(
            DNF_SOURCE,
            f"# {MANAGED}\n[tailscale-stable]\nname=Tailscale\nbaseurl={url}/$basearch\n"
            f"gpgcheck=1\nrepo_gpgcheck=1\ngpgkey={url}/repo.gpg\n",
        )


def apt_suite(release: dict[str, str]) -> tuple[str, str]:
    # A derivative's own code name, such as Mint's, is unknown to the vendor.
    if "UBUNTU_CODENAME" in release:
        return "ubuntu", release["UBUNTU_CODENAME"]
    # Parrot has Debian's ID, so that alone does not tell.
    is_debian = release["ID"] == "debian" and release.get("NAME", "Debian").startswith("Debian")
    if is_debian or release["ID"] in ("ubuntu", "raspbian"):
        return release["ID"], release.get("VERSION_CODENAME") or "sid"
    return "debian", release.get("DEBIAN_CODENAME") or ANY_DEBIAN


def dnf_folder(release: dict[str, str]) -> str:
    return f"rhel/{release['VERSION_ID'].split('.')[0]}" if release["ID"] == "rhel" else "fedora"


def _users_own(changes: Changes, *paths: Path) -> bool:
    return any(path.exists() and not changes.owns(path) for path in paths)


def _download(url: str) -> bytes:
    # Slow to import, and a converged host never needs it.
    import urllib.request

    try:
        with urllib.request.urlopen(url, timeout=30) as reply:
            return bytes(reply.read())
    except (OSError, ValueError) as error:
        raise Problem(
            f"Could not download {url}: {error}.",
            "Check that the host reaches it, or set tailscale_repository to a mirror.",
        ) from None
