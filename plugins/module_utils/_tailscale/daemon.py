"""What tailscaled says of itself."""

from __future__ import annotations

import json
from dataclasses import dataclass, field
from typing import Any

from .._host.host import NOT_FOUND, Host
from .desired import canonical_server

# Ours, beside the daemon's own BackendState values.
NOT_INSTALLED, DAEMON_DOWN = "NotInstalled", "DaemonDown"
EXIT_ROUTES = {"0.0.0.0/0", "::/0"}


@dataclass(frozen=True)
class Daemon:
    state: str
    status: dict[str, Any] = field(default_factory=dict)
    prefs: dict[str, Any] = field(default_factory=dict, repr=False)

    @property
    def node(self) -> dict[str, Any]:
        return self.status.get("Self") or {}

    @property
    def addresses(self) -> list[str]:
        return self.status.get("TailscaleIPs") or []

    @property
    def ipv4(self) -> str | None:
        return next((address for address in self.addresses if "." in address), None)

    @property
    def dns_name(self) -> str:
        return str(self.node.get("DNSName", "")).rstrip(".")

    @property
    def granted_tags(self) -> list[str]:
        return sorted(tag.lower() for tag in self.node.get("Tags") or [])

    @property
    def login_server(self) -> str:
        return canonical_server(self.prefs.get("ControlURL", ""))

    @property
    def health(self) -> str:
        return " ".join(self.status.get("Health") or [])

    @property
    def peer_routes(self) -> list[str]:
        peers = (self.status.get("Peer") or {}).values()
        return [
            route for peer in peers for route in peer.get("PrimaryRoutes") or [] if route not in EXIT_ROUTES
        ]

    @property
    def flags(self) -> dict[str, Any]:
        """The present settings, by the name of their command-line flag."""
        prefs = self.prefs
        routes = set(prefs.get("AdvertiseRoutes") or [])
        updates = prefs.get("AutoUpdate") or {}
        return {
            "hostname": prefs.get("Hostname", ""),
            "accept-routes": prefs.get("RouteAll", False),
            "accept-dns": prefs.get("CorpDNS", True),
            "ssh": prefs.get("RunSSH", False),
            "advertise-routes": ",".join(sorted(routes - EXIT_ROUTES)),
            "advertise-exit-node": routes >= EXIT_ROUTES,
            "advertise-tags": ",".join(prefs.get("AdvertiseTags") or []),
            "advertise-connector": (prefs.get("AppConnector") or {}).get("Advertise", False),
            "exit-node": self._exit_node(),
            "exit-node-allow-lan-access": prefs.get("ExitNodeAllowLANAccess", False),
            "shields-up": prefs.get("ShieldsUp", False),
            "operator": prefs.get("OperatorUser", ""),
            "snat-subnet-routes": not prefs.get("NoSNAT", False),
            "stateful-filtering": prefs.get("NoStatefulFiltering") is False,
            "netfilter-mode": ("off", "nodivert", "on")[prefs.get("NetfilterMode", 2)],
            "report-posture": prefs.get("PostureChecking", False),
            "webclient": prefs.get("RunWebClient", False),
            "auto-update": updates.get("Apply"),
            "update-check": updates.get("Check", True),
            "relay-server-port": str(prefs.get("RelayServerPort", "")),
            "relay-server-static-endpoints": ",".join(prefs.get("RelayServerStaticEndpoints") or []),
            "remote-config": prefs.get("RemoteConfig", False),
        }

    @property
    def services(self) -> list[str]:
        """The Tailscale Services that the node advertises."""
        return self.prefs.get("AdvertiseServices") or []

    def _exit_node(self) -> str:
        if self.prefs.get("AutoExitNode"):
            return f"auto:{self.prefs['AutoExitNode']}"
        in_use = (self.status.get("ExitNodeStatus") or {}).get("TailscaleIPs") or [""]
        return str(self.prefs.get("ExitNodeIP") or in_use[0].partition("/")[0])


def read(host: Host) -> Daemon:
    status = host.run(["tailscale", "status", "--json"], timeout=15)
    if not status.ok:
        return Daemon(NOT_INSTALLED if status.status == NOT_FOUND else DAEMON_DOWN)
    # `tailscale get` is too new for many hosts, and has neither the tags nor the login server.
    prefs = host.must(
        ["tailscale", "debug", "prefs"],
        doing="read Tailscale's settings",
        remedy="Read its log on the host: journalctl -u tailscaled",
    )
    document = json.loads(status.stdout)
    return Daemon(document["BackendState"], document, json.loads(prefs))
