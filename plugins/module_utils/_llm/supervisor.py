"""Runs a host's part of the model without Ansible, from its stored node.

llama.cpp's worker serves one client and never notices that it has lost it, and its leader notices a lost
worker only by crashing on the next request. So the supervisors keep a connection of their own, with
keepalive. A worker runs for as long as that lasts, and when any breaks the leader starts over.

The leader's greeting lists the checksums of the model's large tensors, for a worker to check its cache.

supervisor.pyz NODE_FILE
"""

from __future__ import annotations

import contextlib
import json
import os
import re
import select
import signal
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

from .._host import disk, network
from .._host.host import Host, wait_for
from . import checksums, tensor_cache
from .node import Leader, Node, Worker, node_from_stored

HELLO, READY = b"meshfleet leader\n", b"ready\n"
# A silent peer is given up after a minute.
KEEPALIVE = {"TCP_KEEPIDLE": 20, "TCP_KEEPINTVL": 10, "TCP_KEEPCNT": 4}
WEIGHTS = re.compile(r"(\S+) model buffer size =\s*([\d.]+) MiB")
TROUBLE = re.compile(r"^[\d.]+ [WE] |abort|crashed|assert", re.IGNORECASE)


@dataclass(frozen=True)
class Session:
    """A leader, as a worker knows it."""

    connection: socket.socket
    tensors: frozenset[str]


def main() -> None:
    node = node_from_stored(json.loads(Path(sys.argv[1]).read_bytes()))
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    if isinstance(node, Leader):
        lead(node)
    else:
        work(node)


def lead(node: Leader) -> None:
    _listen(node.address, 0).close()
    connections = _connect(node.workers, checksums.tensors(node.shards.values()))
    with _running(node, node.argv, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as server:
        assert server.stdout
        reader = threading.Thread(target=_read_log, args=(server.stdout, Path(node.loaded_file)), daemon=True)
        reader.start()
        while server.poll() is None:
            for connection in select.select(connections, [], [], 0.5)[0]:
                sys.exit(f"Lost the worker {list(node.workers)[connections.index(connection)]}.")
        reader.join(5)
    sys.exit(f"llama-server ended with {server.returncode}.")


def work(node: Worker) -> None:
    with _listen(node.address, node.watch_port) as listener:
        session = None
        while True:
            session = session or _admit(listener, node)
            if session:
                session = _serve(node, listener, session)


def _serve(node: Worker, listener: socket.socket, session: Session) -> Session | None:
    """Run the worker for one leader, and return its successor if that came first."""
    cache = node.cache
    for file in tensor_cache.remove_damaged(cache, session.tensors):
        print(f"Removed {file}, which is not a whole tensor of the model.", flush=True)
    has_room = disk.room(cache) + tensor_cache.size(cache) >= node.weight_bytes
    with (
        session.connection as connection,
        _running(node, [*node.argv, "--cache"] if has_room else node.argv) as worker,
    ):
        wait_for(lambda: worker.poll() is not None or node.port in network.listening_ports(Host()), 300, 0.05)
        with contextlib.suppress(OSError):
            connection.sendall(READY)
        while worker.poll() is None:
            readable = select.select([connection, listener], [], [], 0.5)[0]
            if connection in readable:
                break
            if listener in readable and (successor := _admit(listener, node)):
                return successor
    return None


def _admit(listener: socket.socket, node: Worker) -> Session | None:
    """Anything but the leader's whole greeting is a probe."""
    with contextlib.suppress(OSError, ValueError):
        connection, (peer, _) = listener.accept()
        connection.settimeout(2)
        with connection, connection.makefile("rb") as greeting:
            if peer == node.leader_address and greeting.read(len(HELLO)) == HELLO:
                tensors = frozenset(json.loads(greeting.readline()))
                return Session(_with_keepalive(connection.dup()), tensors)
    return None


def _connect(workers: dict[str, Worker], tensors: list[str]) -> list[socket.socket]:
    greeting = HELLO + json.dumps(tensors).encode() + b"\n"
    # All are greeted first, so that they check their caches at the same time.
    connections = {host: _greet(host, worker, greeting) for host, worker in workers.items()}
    for host, worker in workers.items():
        print(f"Waiting for {host} to check its cache and start", flush=True)
        while not _is_ready(connections[host]):
            connections[host].close()
            time.sleep(1)
            connections[host] = _greet(host, worker, greeting)
    return list(connections.values())


def _greet(host: str, worker: Worker, greeting: bytes) -> socket.socket:
    print(f"Waiting for {host} at {worker.address}", flush=True)
    while True:
        with (
            contextlib.suppress(OSError),
            socket.create_connection((worker.address, worker.watch_port), 5) as connection,
        ):
            _with_keepalive(connection).sendall(greeting)
            return connection.dup()
        time.sleep(1)


def _is_ready(connection: socket.socket) -> bool:
    try:
        return connection.recv(len(READY)) == READY
    except OSError:
        return False


def _with_keepalive(connection: socket.socket) -> socket.socket:
    connection.settimeout(None)
    connection.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
    for option, value in KEEPALIVE.items():
        connection.setsockopt(socket.IPPROTO_TCP, getattr(socket, option), value)
    return connection


def _listen(address: str, port: int) -> socket.socket:
    """At boot, the address may come later than we do."""
    announced = False
    while True:
        try:
            return socket.create_server((address, port))
        except OSError as error:
            if not announced:
                print(f"Waiting to listen on {address} ({error})", flush=True)
            announced = True
        time.sleep(1)


@contextlib.contextmanager
def _running(node: Node, argv: list[str], **options: Any) -> Iterator[subprocess.Popen[bytes]]:
    process = subprocess.Popen(
        argv, env={**os.environ, **node.environment}, stdin=subprocess.DEVNULL, **options
    )
    try:
        yield process
    finally:
        # Neither has anything to save, and a leader may hang on a lost worker.
        process.kill()
        process.wait()


def _read_log(log: IO[bytes], loaded_file: Path) -> None:
    """Only a verbose log says where the weights went. It has the key's end too, so little is passed on."""
    loaded: dict[str, float] = {}
    for raw in log:
        line = raw.decode(errors="replace")
        if found := WEIGHTS.search(line):
            loaded[found[1]] = loaded.get(found[1], 0) + round(float(found[2]) * 2**20)
            loaded_file.write_text(json.dumps(loaded))
        if found or TROUBLE.search(line):
            print(line, end="", flush=True)
