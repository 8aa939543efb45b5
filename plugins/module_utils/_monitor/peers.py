"""Asking the other hosts' services."""

from __future__ import annotations

import contextlib
import http.client
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor

from .._host import network
from .._host.host import Host
from .._tailscale import published as tailscale
from .alerts import ASK_SECONDS, Answers, Network
from .node import Member, Node
from .report import Report

STATE_PATH, LEAVE_PATH = "/state", "/leave"
MOST_BYTES = 16 << 20
MOST_AT_ONCE = 128


def ask(node: Node, names: Iterable[str]) -> Answers:
    answers: Answers = {}

    def ask_one(peer: Member) -> None:
        try:
            report = Report.from_json(request(str(node.address_of(peer)), peer.port, STATE_PATH))
            answers[peer.name] = report if report.host == peer.name else None
        except (ConnectionRefusedError, ConnectionResetError, ValueError, http.client.HTTPException):
            answers[peer.name] = None
        except OSError:
            pass

    with ThreadPoolExecutor(MOST_AT_ONCE) as pool:
        list(pool.map(ask_one, [node.peers[name] for name in names]))
    return answers


def take_leave(node: Node) -> None:
    """Tell all that are up that this host's silence is no outage."""

    def tell(peer: Member) -> None:
        with contextlib.suppress(OSError, ValueError, http.client.HTTPException):
            request(str(node.address_of(peer)), peer.port, LEAVE_PATH, method="POST")

    with ThreadPoolExecutor(MOST_AT_ONCE) as pool:
        list(pool.map(tell, node.peers.values()))


def request(address: str, port: int, path: str, *, method: str = "GET", timeout: float = ASK_SECONDS) -> str:
    """Unlike urllib, it keeps a refused connection apart from silence, and follows no redirect."""
    with contextlib.closing(http.client.HTTPConnection(address, port, timeout=timeout)) as connection:
        connection.request(method, path)
        answer = connection.getresponse()
        if answer.status != 200:
            raise ValueError(f"HTTP {answer.status}")
        return answer.read(MOST_BYTES).decode(errors="replace")


def own_network(host: Host, node: Node) -> Network:
    if node.own.tailnet:
        offline = tailscale.offline_addresses(host)
        names = {name for name, peer in node.peers.items() if peer.tailnet in (offline or ())}
        return Network(offline is not None, names)
    interfaces = (one.interface for one in network.addresses(host) if one.address == node.own.lan)
    return Network(any(host.read(f"/sys/class/net/{name}/carrier") == "1" for name in interfaces))
