"""Runs alerts and metrics without Ansible, from the stored plan.

monitor.pyz [HOME]    HOME is an embedded node's meshfleet_home
"""

from __future__ import annotations

import os
import sys
import threading
from pathlib import Path

from .._host.host import Host
from . import readers
from .exporter import Exporter
from .layout import USER, Layout
from .server import Server
from .watcher import Watcher


def main() -> None:
    layout, host = Layout(Path(sys.argv[1]) if sys.argv[1:] else None), Host()
    node = layout.stored_node()
    if not node:
        sys.exit(f"{layout.node_file} is missing. Run site.yml.")
    exporter = Exporter(host, node, layout.home) if node.has_metrics else None
    if not layout.home and os.geteuid() == 0:
        # The unit has given it the GPUs' groups.
        readers.become(USER, [group for group in os.getgroups() if group])
    watcher = Watcher(host, node, layout.records_file) if node.members else None
    server = Server(node, watcher, exporter)
    threads = [threading.Thread(target=server.serve_forever, daemon=True)]
    if watcher:
        url = layout.url_file.read_text().strip()
        threads += [
            threading.Thread(target=watcher.watch, daemon=True),
            threading.Thread(target=watcher.announce_pauses, daemon=True),
            threading.Thread(target=watcher.post, args=(url,), daemon=True),
        ]
    for thread in threads:
        thread.start()
    # A sender that answers and no longer sends would silence the fleet, so it ends with any of its threads.
    while all(thread.is_alive() for thread in threads):
        threads[0].join(1)
    sys.exit(1)
