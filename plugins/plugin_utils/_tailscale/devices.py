"""A tailnet's machines, from any of three kinds of listing, and the groups that they belong in."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from ...module_utils._host.problem import Problem

Listing = Mapping[str, Any]
# These work over the tailnet, so their hosts are in the group tailnet too.
OVER_THE_TAILNET = {"ray_head", "ray_workers", "llm"}
# A tag cannot mean these.
RESERVED = {"all", "ungrouped", "tailnet_online", "tailnet_offline"}


@dataclass(frozen=True)
class Device:
    dns_name: str
    addresses: list[str]
    tags: list[str]
    online: bool
    os: str | None = None
    is_self: bool = False

    @property
    def name(self) -> str:
        return self.dns_name.partition(".")[0].lower()

    @property
    def address(self) -> str:
        return next((address for address in self.addresses if "." in address), self.addresses[0])

    @property
    def groups(self) -> list[str]:
        tagged = {group_for(tag) for tag in self.tags} - RESERVED
        state = "tailnet_online" if self.online else "tailnet_offline"
        return sorted({*tagged, state, *(["tailnet"] if tagged & OVER_THE_TAILNET else [])})


def group_for(tag: str) -> str:
    return re.sub(r"\W", "_", tag.strip().lower().removeprefix("tag:"))


def from_client(status: Listing) -> Iterator[Device]:
    if status["BackendState"] != "Running":
        raise Problem(f"Tailscale is in state {status['BackendState']} here.", "Run: sudo tailscale up")
    domain = status["Self"]["DNSName"].partition(".")[2]
    for node in (status["Self"], *(status.get("Peer") or {}).values()):
        # Another tailnet's machine brings that tailnet's tags, which must not get it our token.
        if not node.get("ShareeNode") and node["DNSName"].partition(".")[2] == domain:
            yield Device(
                node["DNSName"].rstrip("."),
                node.get("TailscaleIPs") or [],
                node.get("Tags") or [],
                online=bool(node.get("Online")),
                os=node.get("OS") or None,
                is_self=node is status["Self"],
            )


def from_api(listing: Listing) -> Iterator[Device]:
    for node in listing["devices"] or []:
        if node["authorized"] and not node.get("isExternal"):
            online = bool(node.get("connectedToControl"))
            yield Device(
                node["name"], node["addresses"], node.get("tags") or [], online, node.get("os") or None
            )


def from_headscale(listing: Listing) -> Iterator[Device]:
    for node in listing["nodes"] or []:
        yield Device(node["givenName"], node["ipAddresses"], node["tags"] or [], bool(node["online"]))


def checked(listed: list[Device]) -> list[Device]:
    """In the order of their names."""
    found = sorted((device for device in listed if device.addresses), key=lambda device: device.name)
    if not found:
        raise Problem("The tailnet's list of machines is empty.", "Check the tailnet and the key's scope.")
    for name, count in Counter(device.name for device in found).items():
        if count > 1 or not re.fullmatch(r"[a-z0-9][a-z0-9_-]*", name):
            cause = f"{count} machines are called {name!r}." if count > 1 else f"{name!r} is no DNS label."
            raise Problem(cause, "Rename the machine on the control server.")
    return found
