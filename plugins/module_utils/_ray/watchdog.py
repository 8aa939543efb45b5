"""Running a node's Ray, and ending it when it has stopped serving, so that it starts again."""

from __future__ import annotations

import contextlib
import os
import signal
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NoReturn

from .._host import network, pause, processes, user_state
from .._host.host import Host, wait_for
from . import gpus, logs, pausing
from .layout import DRAINED, HELD, VITAL_PORTS
from .node import Node

START_SECONDS = 300
LOOK_SECONDS = 2
PRUNE_SECONDS = 60


def serve(state: Path, plan: dict[str, Any], environment: dict[str, str]) -> NoReturn:
    node, temp = Node.from_stored(plan["node"]), Path(plan["temp"])
    if node.log_bytes is not None:
        threading.Thread(target=_prune, args=(logs.Pruner(temp, node.log_bytes),), daemon=True).start()
    _wait_until_wanted(state, node)
    environment = gpus.with_offered(node.gpus, {**plan["service_environment"], **environment})
    if node.address == network.LOOPBACK:
        # Its tasks have another home, and must still see their owner's pause.
        environment[user_state.VARIABLE] = str(user_state.folder())
    argv, ports = list(plan["argv"]), {node.ports[name] for name in VITAL_PORTS if name in node.ports}
    (temp / HELD).unlink(missing_ok=True)
    if is_paused := pause.is_paused():
        pausing.start_without_cpus(argv, environment, node)
    ray = subprocess.Popen(argv, env=environment, cwd=environment["HOME"])
    stopping = threading.Event()
    threading.Thread(
        target=pausing.supervise,
        args=(state, lambda: ports <= network.listening_ports(Host()), stopping),
        kwargs={"is_held": is_paused},
        daemon=True,
    ).start()

    def stop(*_: object) -> None:
        stopping.set()
        ray.terminate()

    signal.signal(signal.SIGTERM, stop)
    has_served = _watch(ray, ports, temp)
    if stopping.is_set():
        sys.exit(ray.wait())
    print("Ray has stopped serving." if has_served else "Ray did not start.", flush=True)
    if node.address == network.LOOPBACK:
        # An embedded node has no systemd to clear up, or to start it again.
        processes.end_session(os.getpid())
        ray.wait()
        if has_served and not stopping.is_set():
            os.execv(sys.executable, [sys.executable, "-I", *sys.argv])
    sys.exit(1)


def _watch(ray: subprocess.Popen[bytes], ports: set[int], temp: Path) -> bool:
    """Return when Ray ends or a vital port closes, with whether it ever served.

    Ray stays up when its raylet ends cleanly. A closed port is proof; a slow answer would not be.
    """
    has_served, deadline = False, time.monotonic() + START_SECONDS
    while ray.poll() is None:
        is_serving = ports <= network.listening_ports(Host())
        _admit_drivers(temp / "session_latest")
        if is_serving:
            has_served = True
        # The kernel's table can skip a line while it changes, so look again.
        elif (has_served or time.monotonic() > deadline) and not wait_for(
            lambda: ports <= network.listening_ports(Host()), LOOK_SECONDS
        ):
            break
        wait_for(lambda: ray.poll() is not None, LOOK_SECONDS if has_served else 0.25)
    return has_served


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


def _prune(pruner: logs.Pruner) -> NoReturn:
    while True:
        try:
            pruner.prune()
        except OSError as error:
            print(f"Could not remove old logs: {error}", flush=True)
        time.sleep(PRUNE_SECONDS)


def _wait_until_wanted(state: Path, node: Node) -> None:
    if (state / DRAINED).exists():
        print("This node is drained, and waits for site.yml to remove it or take it back.", flush=True)
        wait_for(lambda: not (state / DRAINED).exists(), float("inf"), LOOK_SECONDS)
    _wait(f"this host to have the address {node.address}", lambda probe: probe.bind((node.address, 0)))
    if not node.is_head:
        head = (node.head_address, node.head_port)
        _wait(f"the head at {head[0]}:{head[1]}", lambda probe: probe.connect(head))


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
