"""The host's own firewall, whose drop no accept of ours can undo."""

from __future__ import annotations

import shlex

from .._host import systemd
from .._host.host import Host


def active(host: Host) -> str | None:
    if "enabled=yes" in host.read("/etc/ufw/ufw.conf").lower().split():
        return "ufw"
    return "firewalld" if systemd.Unit(host, "firewalld.service").state().active else None


def how_to_open(firewall: str, ranges: list[str], sources: list[str]) -> str:
    if firewall == "ufw":
        listed = ",".join(ranges).replace("-", ":")
        commands = [f"sudo ufw allow proto tcp from {source} to any port {listed}" for source in sources]
    else:
        rule = "--add-rich-rule=rule family=ipv4 source address={} port port={} protocol=tcp accept"
        rules = [shlex.quote(rule.format(source, item)) for source in sources for item in ranges]
        # Twice, because a reload would drop the user's other runtime rules.
        commands = [f"sudo firewall-cmd {when}{' '.join(rules)}" for when in ("", "--permanent ")]
    return f"{firewall} is on there. Run on that host: {' && '.join(commands)}"
