"""Other network configuration that names a port. The files stay on the host: they may hold passwords."""

from __future__ import annotations

import fnmatch
import re
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from typing import Any

from .._host import network
from .._host.host import Host, read_text
from . import netplan
from .managers import NETPLAN_FILE, NETWORKS, PROFILES
from .sysfs import Port

# Not NetworkManager's /run: the profiles that it makes up there give way to ours.
PLACES = (
    *(f"{folder}/*.yaml" for folder in netplan.FOLDERS),
    f"etc/{PROFILES}/*",
    f"etc/{NETWORKS}/*.network",
    "etc/network/interfaces",
    "etc/network/interfaces.d/*",
    "etc/sysconfig/network-scripts/ifcfg-*",
)
# Ours, and those that no network manager reads.
PASSED_OVER = ("meshfleet-*.nmconnection", "10-meshfleet-*.network", Path(NETPLAN_FILE).name, ".*", "*~")
# The keys under which netplan, networkd and NetworkManager match by pattern.
PATTERNS = re.compile(r"\b(?:name|driver)[\"']?\s*[:=]([^\n}]*)", re.IGNORECASE)
NAMES = re.compile(r"^\s*(?:interface-)?name\s*=(.*)", re.IGNORECASE | re.MULTILINE)
WILDCARD = re.compile(r"[*?\[]")


def by_port(host: Host, ports: list[Port]) -> dict[str, list[str]]:
    texts = {file: text for file, text in _files(host) if not _gives_way(file, text, ports)}
    with_lease, found = leased(host), {}
    for port in ports:
        found[port.netdev] = [file for file, text in texts.items() if _names(host, text, port.netdev)]
        master = host.path(f"/sys/class/net/{port.netdev}/master")
        if master.exists():
            found[port.netdev].append(f"the bond or bridge {master.resolve().name}")
        if port.netdev in with_lease and not found[port.netdev]:
            found[port.netdev].append("the host's DHCP client")
    return found


def leased(host: Host) -> list[str]:
    links = network.ip_json(host, "-4", "address", "show")
    return [link["ifname"] for link in links if any(one.get("dynamic") for one in link.get("addr_info", []))]


def movable(host: Host, claims: Mapping[str, list[str]]) -> dict[str, list[str]]:
    """The claiming files that we know how to set aside, each with what it configures besides these ports."""
    files, found = {file for own in claims.values() for file in own}, {}
    others = [path.name for path in host.path("/sys/class/net").glob("*") if path.name not in claims]
    documents = netplan.documents(host) if any(file.startswith("/etc/netplan/") for file in files) else {}
    for file, text in _files(host):
        if file in files and file in documents and file.startswith("/etc/"):
            found[file] = sorted(
                {*_defined(host, documents[file], claims, others), *_renderer(documents, file)}
            )
        elif file in files and file.startswith((f"/etc/{PROFILES}/", f"/etc/{NETWORKS}/")):
            # An interface that is unplugged now counts too.
            words = {word for line in NAMES.findall(text) for word in re.findall(r"[^\s,;]+", line)}
            named = {word for word in words if word not in claims and not WILDCARD.search(word)}
            found[file] = sorted(named.union(name for name in others if _names(host, text, name)))
    return found


def _files(host: Host) -> Iterator[tuple[str, str]]:
    for place in PLACES:
        for path in sorted(host.root.glob(place)):
            if not any(map(path.match, PASSED_OVER)):
                yield f"/{path.relative_to(host.root)}", re.sub(r"(?m)(^\s*[#;]|\s#).*", "", read_text(path))


def _gives_way(file: str, text: str, ports: list[Port]) -> bool:
    """NetworkManager's own profiles have the lowest priority. One that was given an address is the user's."""
    if not re.search(r"autoconnect-priority\W*-999\b", text):
        return False
    has_address = re.search(r"\baddress(es|\d+)[\"']?\s*[:=]", text)
    named = [port for port in ports if _names(port.host, text, port.netdev)]
    return not has_address and (file.startswith("/run/") or len(named) == 1)


def _names(host: Host, text: str, netdev: str) -> bool:
    mac = _mac(host, netdev)
    if re.search(rf"(?<![\w.-]){re.escape(netdev)}(?![\w-])", text) or (mac and mac in text.lower()):
        return True
    # A pattern beside a MAC address matches that address alone.
    if re.search(r"(?i)mac-?address", text) and not re.search(r"(?m)^\s*ethernets:", text):
        return False
    patterns = [word for line in PATTERNS.findall(text) for word in re.findall(r"[^\s,;\"']+", line)]
    return any(
        fnmatch.fnmatchcase(name, pattern) for pattern in patterns for name in (netdev, _driver(host, netdev))
    )


def _defined(
    host: Host, document: Mapping[str, Any], ports: Collection[str], others: list[str]
) -> Iterator[str]:
    """What a netplan file defines besides the ports."""
    for section, definitions in document.items():
        if section == "ethernets" and isinstance(definitions, dict):
            for name, definition in definitions.items():
                if name != "renderer":
                    yield from _matched(host, name, _mapping(definition), ports, others)
        elif section not in ("version", "renderer") and definitions:
            yield from definitions if isinstance(definitions, dict) else [section]


def _matched(
    host: Host, name: str, definition: Mapping[str, Any], ports: Collection[str], others: list[str]
) -> Iterator[str]:
    match = _mapping(definition.get("match", {"name": name}))
    pattern, drivers = match.get("name", "*"), match.get("driver", "*")
    if definition.get("set-name", pattern) != pattern:
        yield f"the name {definition['set-name']}"
    elif "macaddress" in match:
        if match["macaddress"].lower() not in [_mac(host, netdev) for netdev in ports]:
            yield name
    elif not WILDCARD.search(pattern):
        if pattern not in ports:
            yield pattern
    else:
        for netdev in fnmatch.filter(others, pattern):
            choices = drivers if isinstance(drivers, list) else [drivers]
            if any(fnmatch.fnmatchcase(_driver(host, netdev), choice) for choice in choices):
                yield netdev


def _renderer(documents: Mapping[str, Any], file: str) -> Iterator[str]:
    """The last file that names a renderer at its top chooses it for the other files' interfaces too."""
    named = {name: document["renderer"] for name, document in documents.items() if "renderer" in document}
    without = [renderer for name, renderer in named.items() if name != file]
    if ["networkd", *named.values()][-1] != ["networkd", *without][-1]:
        yield "the renderer of every interface"


def _mapping(value: object) -> Mapping[str, Any]:
    """YAML's null is read as text."""
    return value if isinstance(value, dict) else {}


def _mac(host: Host, netdev: str) -> str:
    return host.read(f"/sys/class/net/{netdev}/address")


def _driver(host: Host, netdev: str) -> str:
    return host.path(f"/sys/class/net/{netdev}/device/driver").resolve().name
