"""Runs on a node without Ansible, from the stored plan.

node.pyz STATE serve              wait for the network, then run the Ray node
node.pyz STATE launch COMMAND...  become the user's command, connected to the cluster
"""

from __future__ import annotations

import contextlib
import json
import os
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NoReturn

USAGE = """\
usage: meshfleet-run SCRIPT.py [ARGUMENT...]   run a script on the fleet's Python
       meshfleet-run ray status                run the ray command
       meshfleet-run COMMAND [ARGUMENT...]     run anything else with both on PATH"""


def main() -> None:
    state, verb, *command = sys.argv[1:]
    try:
        plan = json.loads(Path(state, "node.json").read_bytes())
        users_environment = json.loads(Path(state, "environment.json").read_bytes())["variables"]
    except PermissionError:
        sys.exit(
            "meshfleet-run: you may not use this cluster. Add your account to ray_users, and run site.yml."
        )
    environment = {**plan["environment"], **users_environment}
    if verb == "serve":
        serve(plan, environment)
    launch(plan, environment, command)


def serve(plan: dict[str, Any], environment: dict[str, str]) -> NoReturn:
    node = plan["node"]
    _wait(f"this host to have the address {node['address']}", lambda probe: probe.bind((node["address"], 0)))
    if not node["is_head"]:
        head = (node["head_address"], node["head_port"])
        _wait(f"the head at {head[0]}:{head[1]}", lambda probe: probe.connect(head))
    environment = {**plan["service_environment"], **environment}
    ray = subprocess.Popen(plan["argv"], env=environment, cwd=environment["HOME"])
    signal.signal(signal.SIGTERM, lambda *_: ray.terminate())
    while ray.poll() is None:
        _admit_drivers(Path(plan["temp"], "session_latest"))
        time.sleep(0.5)
    sys.exit(ray.returncode)


def _admit_drivers(session: Path) -> None:
    """Another user's driver aborts unless it can write these, which Ray makes for its own user alone.

    The folder above is closed to all but the cluster's users.
    """
    for name in ("events", "export_events"):
        with contextlib.suppress(OSError):
            (session / "logs" / name).mkdir()
    for pattern in ("logs/*events", "sockets/raylet*", "sockets/plasma_store*"):
        for path in session.glob(pattern):
            with contextlib.suppress(OSError):
                if ~path.stat().st_mode & 0o777:
                    path.chmod(0o777)


def launch(plan: dict[str, Any], environment: dict[str, str], command: list[str]) -> NoReturn:
    if not command or command[0] in ("-h", "--help"):
        print(USAGE)
        sys.exit(0 if command else 2)
    if command[0].endswith(".py"):
        command = ["python", *command]
    # The first would override our token, and Ray refuses the second in favour of HIP_VISIBLE_DEVICES.
    inherited = {k: v for k, v in os.environ.items() if k not in ("RAY_AUTH_TOKEN", "ROCR_VISIBLE_DEVICES")}
    merged = {**inherited, **plan["client_environment"], **environment}
    merged["PATH"] = f"{Path(sys.executable).parent}:{merged.get('PATH', os.defpath)}"
    try:
        os.execvpe(command[0], command, merged)
    except OSError as error:
        sys.exit(f"meshfleet-run: {command[0]}: {error.strerror}")


def _wait(what: str, attempt: Callable[[socket.socket], None]) -> None:
    announced = False
    while True:
        with socket.socket() as probe:
            probe.settimeout(5)
            try:
                return attempt(probe)
            except OSError as error:
                if not announced:
                    print(f"Waiting for {what} ({error})", flush=True)
                    announced = True
        time.sleep(1)
