"""HAProxy on the leader, in a unit of our own. A change reloads it, which ends no request."""

from __future__ import annotations

import re
import secrets
import shutil
from dataclasses import asdict
from pathlib import Path

from ..._firewall.rules import UNIT as FIREWALL_UNIT
from ..._host import accounts, http, packages, systemd
from ..._host.access import Access
from ..._host.host import SYSTEM_PATH, read_text, wait_for
from ..._host.network import LOOPBACK
from ..._host.problem import Problem
from ..._host.service import Service
from ..._host.stages import Context
from ..._host.systemd import Unit
from .. import layout
from . import config
from .contract import UNIT, Gateway

PACKAGE, PACKAGES_UNIT = "haproxy", "haproxy.service"
FOLDER = layout.STATE / "gateway"
STORED, CONFIG, PREVIOUS = FOLDER / "gateway.json", FOLDER / "haproxy.cfg", FOLDER / "previous.json"
OLDEST = (2, 4)
UNIT_OPTIONS = f"""\
User={layout.GATEWAY_USER}
Type=notify
ExecReload=/bin/sh -c 'kill -USR2 $$MAINPID'
KillMode=mixed
SuccessExitStatus=143
LimitNOFILE=8192
LimitCORE=0
NoNewPrivileges=yes
ProtectSystem=strict
ProtectHome=yes
PrivateDevices=yes
"""


def stored() -> Gateway | None:
    return Gateway.from_stored(found) if (found := layout.load(STORED)) else None


def install(context: Context) -> None:
    """Before any model stops, so that a failure here leaves all serving."""
    host, changes = context.host, context.changes
    accounts.create(host, changes, layout.GATEWAY_USER, FOLDER)
    if not _program():
        packages.install(host, changes, PACKAGE, subject="llm")
        # Debian starts the package's own service, which nobody has asked for.
        Unit(host, PACKAGES_UNIT).disable(changes)
    found = re.search(r"version (\d+)\.(\d+)", host.run([PACKAGE, "-v"]).stdout)
    if found and tuple(map(int, found.groups())) < OLDEST:
        raise Problem(f"It has HAProxy {found[0]}.", f"Install {'.'.join(map(str, OLDEST))} or later.")


def start(context: Context, gateway: Gateway, *, keeps_key: bool) -> None:
    given = None if keeps_key else context.secrets.get("api_key")
    key = given or read_text(layout.API_KEY) or secrets.token_hex(32)
    files: dict[Path, str | bytes] = {
        Unit(context.host, UNIT).file: _unit_text(context),
        STORED: layout.dump(asdict(gateway)),
        CONFIG: config.text(gateway, layout.API_KEY),
        layout.API_KEY: f"{key}\n".encode(),
    }
    _service(context).replace(files, is_up=lambda: wait_for(lambda: _lists_models(gateway, key), 15, 0.1))


def remove(context: Context) -> None:
    _service(context).remove()
    context.changes.remove(FOLDER)
    accounts.remove(context.host, context.changes, layout.GATEWAY_USER)
    if Unit(context.host, PACKAGES_UNIT).state().enabled:
        # The user has come to rely on the package.
        context.changes.ledger.forget("llm_package", PACKAGE)


def _service(context: Context) -> Service:
    unit, login = Unit(context.host, UNIT), accounts.user_id(accounts.login_user())
    key_access = Access(0o640, 0, accounts.group_id(layout.GATEWAY_USER), (login,) if login else ())
    return Service(
        context.changes, unit, PREVIOUS, {layout.API_KEY: key_access}, lambda: unit.control("reload")
    )


def _unit_text(context: Context) -> str:
    return systemd.service_text(
        context.host,
        "meshfleet gateway, the one address of all models",
        # Through env, or SELinux's rules for the package's own service would close our files to it.
        f"/usr/bin/env {_program() or '/usr/sbin/haproxy'} -Ws -f {CONFIG}",
        requires=[FIREWALL_UNIT],
        restart_seconds=1,
        options=UNIT_OPTIONS,
    )


def _lists_models(gateway: Gateway, key: str) -> bool:
    try:
        listed = http.ask(f"http://{LOOPBACK}:{gateway.port}/v1/models", key=key, timeout=5)["data"]
    except (OSError, ValueError):
        return False
    return {model["id"] for model in listed} == {route.name for route in gateway.routes.values()}


def _program() -> str | None:
    return shutil.which(PACKAGE, path=SYSTEM_PATH)
