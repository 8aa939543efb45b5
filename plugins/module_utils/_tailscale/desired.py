"""What the user asks of a node, checked and in the daemon's own spelling. The controller uses it too."""

from __future__ import annotations

import ipaddress
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import parse_qsl, urlencode

from .._host.messages import Message
from .._host.problem import Problem

DEFAULT_SERVER = "https://controlplane.tailscale.com"
OAUTH_PREFIX = "tskey-client-"
SWITCHES = ("accept_routes", "accept_dns", "ssh")
OPTIONS = ("auth_key", "login_server", "tags", "hostname", "advertise_routes", *SWITCHES)
LABEL = r"[A-Za-z0-9]([A-Za-z0-9-]{0,61}[A-Za-z0-9])?"


@dataclass(frozen=True)
class Desired(Message):
    """None, or a flag left out, means: leave it as it is."""

    key: str = field(repr=False)
    login_server: str | None
    tags: list[str] | None
    # Values by the name of their `tailscale set` flag.
    flags: dict[str, Any]

    @property
    def requests_tags(self) -> bool:
        # Headscale refuses a node that brings both a pre-auth key and tags: there, tags belong on the key.
        return self.key.startswith("tskey-")


def parse(values: Mapping[str, Any]) -> Desired:
    flags = {name.replace("_", "-"): values[name] for name in SWITCHES if values.get(name) is not None}
    if values.get("hostname") is not None:
        flags["hostname"] = _hostname(values["hostname"])
    if values.get("advertise_routes") is not None:
        flags["advertise-routes"] = ",".join(sorted({_route(route) for route in values["advertise_routes"]}))
    tags = None if values.get("tags") is None else sorted({_tag(tag) for tag in values["tags"]})
    server = values.get("login_server")
    return Desired(
        checked_key(values.get("auth_key") or "", tags), _server(server) if server else None, tags, flags
    )


def canonical_server(url: str) -> str:
    url = url.strip().rstrip("/").lower()
    return DEFAULT_SERVER if url in ("", "https://login.tailscale.com") else url.removesuffix(":443")


def checked_repository(text: str) -> str:
    url = text.strip().rstrip("/")
    if not re.fullmatch(r"(https?|file)://[^\s@]+", url):
        raise Problem(
            "tailscale_repository is not a URL, or has a password, which all users of the host could read.",
            "Write it as https://mirror.example.org/tailscale",
        )
    return url


def _server(url: str) -> str:
    if not re.fullmatch(r"https?://\S+", url.strip(), re.IGNORECASE):
        raise Problem(f"The login server {url!r} is not a URL.", "Write it as https://headscale.example.org")
    return canonical_server(url)


def checked_key(text: str, tags: list[str] | None) -> str:
    key = text.lstrip("\ufeff").strip()
    if re.search(r"\s", key):
        raise Problem("The Tailscale key has spaces or several lines.", "Give the key alone.")
    if not key.startswith(OAUTH_PREFIX):
        return key
    if not tags:
        raise Problem(
            "An OAuth secret can only add tagged nodes.", "Set tailscale_tags to the client's tags."
        )
    # Tailscale's own default is a node that vanishes when it goes offline.
    secret, _, query = key.partition("?")
    return f"{secret}?{urlencode({'ephemeral': 'false', 'preauthorized': 'true', **dict(parse_qsl(query))})}"


def _text(value: object, what: str) -> str:
    if not isinstance(value, str):
        raise Problem(f"The Tailscale {what} was read as {value!r}, not as text.", "Quote it.")
    return value.strip()


def _hostname(value: object) -> str:
    name = _text(value, "host name")
    if name and not re.fullmatch(rf"{LABEL}(\.{LABEL})*", name):
        raise Problem(
            f"{name!r} is not a valid Tailscale host name.", "Use letters, digits and inner hyphens."
        )
    return name


def _tag(value: object) -> str:
    name = re.sub(r"(?i)^tag:", "", _text(value, "tag"))
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9-]*", name):
        raise Problem(f"{value!r} is not a valid tag.", "Use a letter, then letters, digits and hyphens.")
    return f"tag:{name.lower()}"


def _route(value: object) -> str:
    try:
        network = ipaddress.ip_network(_text(value, "route"))
    except ValueError as error:
        raise Problem(f"Bad route: {error}.", "Write a network, such as 192.168.1.0/24.") from None
    if network.prefixlen == 0:
        raise Problem(
            f"The route {network} would make an exit node.", "Use: tailscale set --advertise-exit-node"
        )
    return str(network)
