"""Runs on a node without Ansible, from the stored plan.

node.pyz STATE restore            as root, make the folders that the service cannot
node.pyz STATE serve              wait for the network, then run and watch the Ray node
node.pyz STATE hold               keep new work off the node until its pause is over
node.pyz STATE launch COMMAND...  become the user's command, connected to the cluster
"""

from __future__ import annotations

import json
import os
import sys
from pathlib import Path
from typing import Any, NoReturn

from .._storage import published as shared
from . import folders, pausing, proxies, watchdog
from .command import fleet_addresses
from .layout import DRAINED
from .node import Node

USAGE = """\
usage: meshfleet-run SCRIPT.py [ARGUMENT...]   run a script on the fleet's Python
       meshfleet-run ray status                run the ray command
       meshfleet-run COMMAND [ARGUMENT...]     run anything else with both on PATH"""


def main() -> None:
    state, verb, *command = sys.argv[1:]
    if verb == "restore":
        folders.restore()
        return
    try:
        plan = json.loads(Path(state, "node.json").read_bytes())
        users_environment = json.loads(Path(state, "environment.json").read_bytes())["variables"]
        members = json.loads(Path(state, "roster.json").read_bytes())["members"]
    except PermissionError:
        sys.exit(
            "meshfleet-run: you may not use this cluster. Add your account to ray_users, and run site.yml."
        )
    environment = {**plan["environment"], **users_environment}
    # Members are not in the plan, so that one can join without a restart of the others.
    environment[proxies.FLEET_ADDRESSES] = fleet_addresses(
        Node.from_stored(plan["node"]), list(members.values())
    )
    if verb == "serve":
        watchdog.serve(Path(state), plan, environment | proxies.proxy_exceptions(environment))
    if verb == "hold":
        os.environ.update(
            {**plan["client_environment"], **environment}, **proxies.proxy_exceptions(environment)
        )
        pausing.hold(Node.from_stored(plan["node"]), Path(plan["temp"]))
        return
    if Path(state, DRAINED).exists():
        sys.exit(
            "meshfleet-run: this node is leaving the cluster. Use another, or run site.yml to take it back."
        )
    launch(plan, environment, command)


def launch(plan: dict[str, Any], environment: dict[str, str], command: list[str]) -> NoReturn:
    if not command or command[0] in ("-h", "--help"):
        print(USAGE)
        sys.exit(0 if command else 2)
    if command[0].endswith(".py"):
        command = ["python", *command]
    # The first would override our token, and Ray refuses the second in favour of HIP_VISIBLE_DEVICES.
    inherited = {k: v for k, v in os.environ.items() if k not in ("RAY_AUTH_TOKEN", "ROCR_VISIBLE_DEVICES")}
    merged = {**inherited, **plan["client_environment"], **environment}
    merged |= proxies.proxy_exceptions(merged)
    if problem := shared.obstacle():
        # The command would write to the bare mount point, and take that for the share.
        print(f"meshfleet-run: {shared.VARIABLE} is not set. {problem}", file=sys.stderr)
        merged.pop(shared.VARIABLE, None)
    merged["PATH"] = f"{Path(sys.executable).parent}:{merged.get('PATH', os.defpath)}"
    try:
        os.execvpe(command[0], command, merged)
    except OSError as error:
        sys.exit(f"meshfleet-run: {command[0]}: {error.strerror}")
