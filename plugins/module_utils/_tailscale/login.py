"""Logging a node in, without losing the settings that it has."""

from __future__ import annotations

import tempfile
from typing import Any

from .._host.host import Host
from .._host.problem import Problem
from . import daemon as tailscaled
from .daemon import Daemon
from .desired import DEFAULT_SERVER, Desired

# `tailscale up` has no flag for these, and resets them.
SET_ONLY = (
    "webclient auto-update update-check relay-server-port relay-server-static-endpoints remote-config".split()
)
DEFAULTS = Daemon("").flags
NEW_KEY = "Make a new key, reusable if several hosts share it, and give it as tailscale_auth_key."


def arguments(flags: dict[str, Any]) -> list[str]:
    return [
        f"--{name}={str(value).lower() if isinstance(value, bool) else value}"
        for name, value in flags.items()
    ]


def set_flags(host: Host, flags: dict[str, Any]) -> None:
    if flags:
        host.must(
            ["tailscale", "set", *arguments(flags)],
            doing="change Tailscale's settings",
            remedy="Correct the tailscale_* variable that the message names.",
        )


def _restore(host: Host, before: Daemon, after: Daemon) -> None:
    """Put back what `up` has reset."""
    lost = (name for name in SET_ONLY if before.flags[name] not in (DEFAULTS[name], after.flags[name]))
    set_flags(host, {name: before.flags[name] for name in lost})
    for service in before.services:
        if service not in after.services:
            argv = ["tailscale", "serve", "advertise", service]
            host.must(argv, doing=f"advertise {service} again", remedy=f"Run on the host: {' '.join(argv)}")


def log_in(host: Host, before: Daemon, desired: Desired, *, timeout: int) -> Daemon:
    """Returns the daemon once it is logged in, which may still be before it is approved."""
    # `up` insists on hearing every setting that is not at its default.
    flags = {
        name: value
        for name, value in before.flags.items()
        if value != DEFAULTS[name] and name not in SET_ONLY
    }
    # The rest is set afterwards, when the peers' routes are known and the session can be guarded.
    flags.update({name: desired.flags[name] for name in ("hostname", "accept-dns") if name in desired.flags})
    flags["login-server"] = server = desired.login_server or before.login_server
    if desired.key.startswith("hskey-") and server == DEFAULT_SERVER:
        raise Problem("A Headscale key would be sent to Tailscale's service.", "Set tailscale_login_server.")
    if not desired.requests_tags:
        flags["advertise-tags"] = ""
    elif desired.tags is not None:
        flags["advertise-tags"] = ",".join(desired.tags)
    if before.state == "Running":
        # Without it, a node that is logged in ignores the key, and keeps its tags.
        flags["force-reauth"] = True
    with tempfile.NamedTemporaryFile("w") as key_file:
        key_file.write(desired.key)
        key_file.flush()
        done = host.run(
            [
                "tailscale",
                "up",
                f"--auth-key=file:{key_file.name}",
                f"--timeout={timeout}s",
                *arguments(flags),
            ],
            timeout=timeout + 5,
        )
    after = tailscaled.read(host)
    _restore(host, before, after)
    if done.ok or after.state == "NeedsMachineAuth":
        return after
    # The daemon quotes keys, and what we send differs from the text that Ansible hides.
    said = done.complaint.replace(desired.key.partition("?")[0], "(the key)")
    if "backend error" in said or "oauth2:" in said or "Status: 4" in said:
        raise Problem(f"The control server {server} rejected the key: {said}", NEW_KEY)
    if "NodeKeyExpired" in after.health:
        raise Problem(
            f"The control server {server} keeps the node expired, as Headscale does with a tagged one.",
            "Run there: headscale nodes expire --disable -i ID",
        )
    raise Problem(
        f"Could not log in to {server} within {timeout} s: {said} {after.health}".strip(),
        "Check tailscale_login_server, and that the host reaches it.",
    )
