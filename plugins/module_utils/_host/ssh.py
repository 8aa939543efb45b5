"""The SSH connection that Ansible is using."""

from __future__ import annotations

import ipaddress
import os
import re
from dataclasses import dataclass

from .host import Host


@dataclass(frozen=True)
class Session:
    """Both ends of the SSH connection; empty for a local run."""

    client: str = ""
    server: str = ""

    def comes_from(self, networks: list[str]) -> bool:
        return bool(self.client) and any(
            ipaddress.ip_address(self.client) in ipaddress.ip_network(network) for network in networks
        )


def current(host: Host) -> Session:
    """sudo clears SSH_CONNECTION, so look for it among our ancestors."""
    pid = str(os.getpid())
    while pid != "0":
        if found := re.search(r"(?:^|\0)SSH_CONNECTION=(\S+) \d+ (\S+) ", host.read(f"/proc/{pid}/environ")):
            return Session(*(address.partition("%")[0] for address in found.groups()))
        parent = re.search(r"^PPid:\s*(\d+)", host.read(f"/proc/{pid}/status"), re.MULTILINE)
        pid = parent[1] if parent else "0"
    return Session()
