"""The text of our nftables table and of the units that load it."""

from __future__ import annotations

import ipaddress
import re
from pathlib import Path
from typing import Any

from .._host.changes import MANAGED
from .._host.problem import Problem

TABLE = "inet meshfleet"
UNIT, GUARD_UNIT = "meshfleet-firewall.service", "meshfleet-firewall-guard.service"
FOLDER = Path("/etc/meshfleet/firewall")
MAIN_FILE = FOLDER / "table.nft"

# One transaction, so there is no moment without rules. Declaring the table first lets the delete succeed.
MAIN = f"""\
# {MANAGED}
table {TABLE}
delete table {TABLE}
include "{FOLDER}/*.chain"
"""


def chain_file(name: str) -> Path:
    return FOLDER / f"{_matching(r'[a-z][a-z0-9_]*', name, 'chain name')}.chain"


def chain(name: str, ports: list[str], allow: list[dict[str, Any]]) -> str:
    """Close TCP ports to all but the allowed. Every other packet passes untouched."""
    rules = [f"tcp dport != {_ports(ports)} accept", "iif lo accept", "ct direction reply accept"]
    for entry in allow:
        if entry.get("sources") == []:
            continue
        matches = []
        if entry["interface"]:
            matches.append(f'iifname "{_matching(r"[A-Za-z0-9_.-]{1,15}", entry["interface"], "interface")}"')
        if entry.get("sources"):
            matches.append(f"ip saddr {_sources(entry['sources'])}")
        rules.append(" ".join([*matches, f"tcp dport {_ports(entry.get('ports') or ports)} accept"]))
    # We run after ufw and firewalld, and answer as a closed port does, so a probe can tell them from us.
    return f"# {MANAGED}\n" + hooked(name, "input", [*rules, "meta l4proto tcp reject with tcp reset"])


def hooked(name: str, hook: str, rules: list[str]) -> str:
    """A chain of our table, or nothing if it has no rules."""
    body = "".join(f"\t\t{rule}\n" for rule in (f"type filter hook {hook} priority filter + 20", *rules))
    return f"table {TABLE} {{\n\tchain {name} {{\n{body}\t}}\n}}\n" if rules else ""


def unit(nft: str) -> str:
    # No ExecStop: stopping the unit must not open the ports.
    return f"""\
# {MANAGED}
[Unit]
Description=meshfleet firewall
After=nftables.service

[Service]
Type=oneshot
RemainAfterExit=yes
ExecStart={nft} --file {MAIN_FILE}

[Install]
WantedBy=multi-user.target
"""


def guard_unit(nft: str) -> str:
    # Every load deletes the table too, so only a table that differs from our last load is loaded again.
    # The monitor gets all events of tables, since nft 1.1 cannot parse its own word for deletions.
    listing = f"$$({nft} --stateless list table {TABLE} 2>/dev/null)"
    restore = f'[ "{listing}" = "$$ours" ] || {{ {nft} --file {MAIN_FILE} && ours="{listing}"; }}'
    return f"""\
# {MANAGED}
[Unit]
Description=meshfleet firewall guard, which restores the table when something deletes it
After={UNIT}
StartLimitIntervalSec=0

[Service]
ExecStart=/bin/sh -c 'ours=none; {nft} monitor tables | while {restore}; read -r event; do :; done'
Restart=always
RestartSec=1

[Install]
WantedBy=multi-user.target
"""


def nftables_drop_in(nft: str) -> str:
    # Not PartOf=: a restart would pass on to the services that require our unit, and end their work.
    reload = f"-{nft} --file {MAIN_FILE}"
    return f"""\
# {MANAGED}
# nftables.service flushes every table, so load ours again after it.
[Service]
ExecStartPost={reload}
ExecReload={reload}
ExecStopPost={reload}
"""


def _ports(ports: list[str]) -> str:
    return "{ " + ", ".join(_matching(r"[0-9]+(-[0-9]+)?", port, "port or range") for port in ports) + " }"


def _sources(sources: list[str]) -> str:
    try:
        return "{ " + ", ".join(map(str, sorted(set(map(ipaddress.IPv4Address, sources))))) + " }"
    except ValueError as error:
        raise Problem(
            f"A firewall source is not an IPv4 address: {error}.", "Give one such as 192.0.2.7."
        ) from None


def _matching(pattern: str, text: str, what: str) -> str:
    if not re.fullmatch(pattern, text):
        raise Problem(f"{text!r} is not a valid {what}.", f"Give one that matches {pattern}")
    return text
