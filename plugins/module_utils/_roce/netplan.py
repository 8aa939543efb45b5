"""What the user's netplan files say, read by the parsers that netplan itself brings to a host."""

from __future__ import annotations

import json
import shutil
import tempfile
from collections.abc import Collection
from pathlib import Path
from typing import Any

from .._host.access import Access
from .._host.host import Host
from .managers import NETPLAN_FILE, NETWORKS, PROFILES

# A file hides one of the same name in an earlier folder.
FOLDERS = ("lib/netplan", "etc/netplan", "run/netplan")
# netplan needs PyYAML in the system's Python, which may not be the one that runs us.
SYSTEM_PYTHON = "/usr/bin/python3"
TO_JSON = (
    "import json, sys, yaml; "
    "print(json.dumps([yaml.load(open(file, 'rb'), yaml.BaseLoader) for file in sys.argv[1:]]))"
)
Rendered = dict[str, tuple[bytes, Access]]


def documents(host: Host) -> dict[str, Any]:
    """What each file of the user's has under `network`, in netplan's order. Empty if one is unreadable."""
    files = _users_files(host)
    done = host.run([SYSTEM_PYTHON, "-I", "-c", TO_JSON, *map(host.path, files)])
    found = json.loads(done.stdout) if done.ok else []
    sections = [document.get("network") if isinstance(document, dict) else None for document in found]
    return {file: section for file, section in zip(files, sections) if isinstance(section, dict)}


def rendered_from(host: Host, files: Collection[str]) -> Rendered:
    """The daemons' files under /run that netplan makes only because of these."""
    everything = _users_files(host)
    others = [file for file in everything if file not in files]
    if others == everything:
        return {}
    without = _render(host, others)
    return {file: made for file, made in _render(host, everything).items() if file not in without}


def _users_files(host: Host) -> list[str]:
    by_name = {
        path.name: f"/{folder}/{path.name}"
        for folder in FOLDERS
        for path in host.path(folder).glob("[!.]*.yaml")
    }
    return [file for _, file in sorted(by_name.items()) if file != NETPLAN_FILE]


def _render(host: Host, files: list[str]) -> Rendered:
    """In a scratch folder: `netplan generate` would rewrite the files of every interface."""
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch, "etc/netplan")
        folder.mkdir(parents=True)
        for file in files:
            shutil.copy(host.path(file), folder)
        host.must(
            ["netplan", "generate", "--root-dir", scratch],
            doing="read the host's netplan files",
            remedy="Correct the file that the message names.",
        )
        return {
            f"/{path.relative_to(scratch)}": (path.read_bytes(), Access.of(path))
            for place in (NETWORKS, PROFILES)
            for path in Path(scratch, "run", place).glob("*")
            if path.is_file()
        }
