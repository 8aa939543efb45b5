"""Other network configuration that names a port. The files stay on the host: they may hold passwords."""

from __future__ import annotations

import fnmatch
import re
from collections.abc import Iterator
from pathlib import Path

from .._host import network
from .._host.host import Host, read_text
from .managers import NETPLAN_FILE
from .sysfs import Port

# Not NetworkManager's /run: the profiles that it makes up there give way to ours.
PLACES = (
    "etc/netplan/*.yaml",
    "lib/netplan/*.yaml",
    "run/netplan/*.yaml",
    "etc/NetworkManager/system-connections/*",
    "etc/systemd/network/*.network",
    "etc/network/interfaces",
    "etc/network/interfaces.d/*",
    "etc/sysconfig/network-scripts/ifcfg-*",
)
OURS = ("meshfleet-*.nmconnection", "10-meshfleet-*.network", Path(NETPLAN_FILE).name)
# The keys under which netplan, networkd and NetworkManager match by pattern.
PATTERNS = re.compile(r"\b(?:name|driver)[\"']?\s*[:=]([^\n}]*)", re.IGNORECASE)


def by_port(host: Host, ports: list[Port]) -> dict[str, list[str]]:
    texts = dict(_files(host))
    links = network.ip_json(host, "-4", "address", "show")
    leased = {link["ifname"] for link in links for entry in link.get("addr_info", []) if entry.get("dynamic")}
    found = {}
    for port in ports:
        found[port.netdev] = [file for file, text in texts.items() if _names(text, port)]
        master = host.path(f"/sys/class/net/{port.netdev}/master")
        if master.exists():
            found[port.netdev].append(f"the bond or bridge {master.resolve().name}")
        if port.netdev in leased and not found[port.netdev]:
            found[port.netdev].append("the host's DHCP client")
    return found


def _files(host: Host) -> Iterator[tuple[str, str]]:
    for place in PLACES:
        for path in sorted(host.root.glob(place)):
            text = re.sub(r"(?m)(^\s*[#;]|\s#).*", "", read_text(path))
            # Where NetworkManager stores through netplan, its made-up profiles show up here.
            made_up = place.startswith("run/") and re.search(r"autoconnect-priority\W+999", text)
            if not made_up and not any(map(path.match, OURS)):
                yield f"/{path.relative_to(host.root)}", text


def _names(text: str, port: Port) -> bool:
    mac, driver = port.net("address"), port.host.path(f"/sys/class/net/{port.netdev}/device/driver")
    if re.search(rf"(?<![\w.-]){re.escape(port.netdev)}(?![\w-])", text) or (mac and mac in text.lower()):
        return True
    # A pattern beside a MAC address matches that address alone.
    if re.search(r"(?i)mac-?address", text) and not re.search(r"(?m)^\s*ethernets:", text):
        return False
    patterns = [word for line in PATTERNS.findall(text) for word in re.split(r"[\s,;\"']+", line)]
    return any(
        fnmatch.fnmatchcase(name, pattern)
        for pattern in patterns
        for name in (port.netdev, driver.resolve().name)
    )
