"""A plan as files to read, or to apply by hand."""

from __future__ import annotations

import json
import shlex
from collections.abc import Mapping
from typing import Any
from urllib.parse import quote

from ...module_utils._host import stored
from ...module_utils._roce import envfiles
from ...module_utils._roce.rules import Rule

Values = Mapping[str, Any]
VERSION = 1
HEADER = (
    "#!/bin/sh\n# Written by meshfleet.compute's mesh_plan.yml. Run it as root, and not beside the role.\n"
)
# A clsact that holds other filters stays.
DROP_EMPTY_CLSACT = (
    '[ -n "$(tc filter show dev {0} ingress; tc filter show dev {0} egress)" ] || tc qdisc del dev {0} clsact'
)


def of(plan: Values) -> dict[str, str]:
    """By path under the output folder."""
    files = {
        "fabric.json": json.dumps(plan["fabric"], indent=2) + "\n",
        "env.txt": " ".join(f"{name}={value}" for name, value in plan["env"].items()) + "\n",
    }
    for name, host in plan["hosts"].items():
        folder = f"hosts/{quote(name, safe='').replace('..', '%2E%2E')}"
        files[f"{folder}/plan.json"] = stored.dump(dict(host), version=VERSION)
        files[f"{folder}/roce.env"] = envfiles.for_docker_and_systemd(host["env"])
        files[f"{folder}/roce.sh"] = envfiles.for_shell(host["env"])
        files[f"{folder}/up.sh"], files[f"{folder}/down.sh"] = _scripts(host)
    return files


def _scripts(host: Values) -> tuple[str, str]:
    rules = [entry for entry in (*host["rules"], *host["markers"]) if "argv" in entry]
    netdevs = list(dict.fromkeys(shlex.quote(Rule.of(rule["argv"]).netdev) for rule in rules))
    units = {f"roce-marker-{m['device']}": m["arguments"] for m in host["markers"] if "arguments" in m}
    up = [
        "set -e",
        *([': "${MARKER:?Set MARKER to the path of a marker program}"'] if units else []),
        *(shlex.join(route["argv"]) for route in host["routes"]),
        *(f"tc qdisc show dev {dev} | grep -q clsact || tc qdisc add dev {dev} clsact" for dev in netdevs),
        *(shlex.join(rule["argv"]) for rule in rules),
        *(
            f'systemd-run --collect --unit={unit} "$MARKER" {shlex.join(words)}'
            for unit, words in units.items()
        ),
    ]
    down = [
        *(f"systemctl stop {unit}" for unit in units),
        *(shlex.join(rule["undo"]) for rule in reversed(rules)),
        *map(DROP_EMPTY_CLSACT.format, netdevs),
        *(shlex.join(route["undo"]) for route in reversed(host["routes"])),
    ]
    return HEADER + "".join(f"{line}\n" for line in up), HEADER + "".join(f"{line}\n" for line in down)
