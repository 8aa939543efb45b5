"""This host's node, for a program that no playbook has told where it is."""

from __future__ import annotations

import os
import shlex
import sys
from pathlib import Path

from .._host import network
from .._host.host import Host, wait_for
from .._host.problem import Problem
from .layout import HELD, UNIT, Layout

DEFAULT_HOME = "~/.local/share/meshfleet"
# The node begins a Ray driver, and then reserves its busy CPUs one by one.
PAUSE_SECONDS = 120


def find() -> Layout | None:
    """An embedded node's command is in its home's bin. Whether the node may be read is another matter."""
    homes = [Path(sys.argv[0]).resolve().parent.parent, Path(os.path.expanduser(DEFAULT_HOME))]  # noqa: PTH111
    embedded = [Layout(home) for home in homes]
    found = [layout for layout in embedded if os.path.isfile(layout.node_file)]  # noqa: PTH113 (never raises)
    return Layout(None) if Layout(None).state.is_dir() else next(iter(found), None)


def await_pause(layout: Layout, *, is_paused: bool) -> bool:
    """Until the node does as the stored pause says. Returns False if it is not up, and so has yet to."""
    if not (node := layout.stored_node()):
        return False
    held = layout.stored_temp() / HELD

    def is_up() -> bool:
        return node.ports["node_manager"] in network.listening_ports(Host())

    if not wait_for(lambda: held.exists() == is_paused or not is_up(), PAUSE_SECONDS):
        log = (
            f"less {shlex.quote(str(layout.state / 'node.log'))}" if layout.home else f"journalctl -u {UNIT}"
        )
        raise Problem(
            f"That is stored, but Ray has not followed within {PAUSE_SECONDS} s.",
            f"After an upgrade, run site.yml first. Otherwise read the node's log: {log}",
        )
    return is_up()
