"""Runs a model's part on one host without Ansible, from its stored node.

supervisor.pyz NODE_FILE
"""

from __future__ import annotations

import signal
import sys
from pathlib import Path

from ..node import Head
from ..place import of_node_file
from .head import HeadSupervisor
from .worker import WorkerSupervisor


def main() -> None:
    place = of_node_file(Path(sys.argv[1]))
    node = place.stored_node()
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    if isinstance(node, Head):
        HeadSupervisor(place, node).run()
    elif node:
        WorkerSupervisor(place, node).run()
