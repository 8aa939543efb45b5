"""Keeping new work off a paused node, while all that runs there goes on. holder.py says how."""

from __future__ import annotations

import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from threading import Event

from .._host import pause
from .._host.host import wait_for
from . import published
from .holder import Holder
from .layout import HELD
from .node import Node

LOOK_SECONDS = 0.25
RETRY_SECONDS, DRAIN_SECONDS = 5, 2


def start_without_cpus(argv: list[str], environment: dict[str, str], node: Node) -> None:
    """Change both, since Ray would send work to a new node before it could be resized."""
    for index, word in enumerate(argv):
        if word.startswith("--num-cpus="):
            argv[index] = "--num-cpus=0"
        elif word.startswith("--labels="):
            # Ray lists a node for ever with the size that it began with.
            argv[index] += f",{published.CPUS_LABEL}={node.cpus}"
    # Ray derives this from the CPUs, once.
    environment.setdefault("RAY_worker_maximum_startup_concurrency", str(max(1, node.cpus)))


def supervise(state: Path, is_serving: Callable[[], bool], stopping: Event, *, is_held: bool) -> None:
    """In the node's watchdog. `hold` has a process of its own, which loads Ray and lasts for one pause."""
    wait_for(is_serving, float("inf"), LOOK_SECONDS)
    while not stopping.is_set():
        if is_held or pause.is_paused():
            is_held = not _run_hold(state, stopping)
        time.sleep(RETRY_SECONDS if is_held else LOOK_SECONDS)


def _run_hold(state: Path, stopping: Event) -> bool:
    """Returns whether it has given the node back."""
    process = subprocess.Popen(
        [sys.executable, "-I", sys.argv[0], str(state), "hold"], stdin=subprocess.DEVNULL
    )
    while process.poll() is None:
        if stopping.wait(LOOK_SECONDS):
            # A node that stops waits for its reservations to end. By now it is draining, and takes no work.
            time.sleep(DRAIN_SECONDS)
            process.kill()
            process.wait()
    return process.returncode == 0


def hold(node: Node, temp: Path) -> None:
    """Until the pause is over. Then give the node back what it had."""
    holder = Holder(node, pause.is_paused)
    if pause.is_paused():
        print("This node is paused.", flush=True)
        holder.hold(on_held=(temp / HELD).touch)
    holder.release()
    (temp / HELD).unlink(missing_ok=True)
    print("This node takes work again.", flush=True)
    holder.shed_extra_cpus()
