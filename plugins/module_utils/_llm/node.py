"""A model's part on one host, as node.json stores it for the supervisor. It has all that an engine needs."""

from __future__ import annotations

import ipaddress
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Any, Union

from .._host.messages import Message
from .._host.network import TAILNET

VERSION = 2
# llama.cpp's name for the RAM as a device.
CPU = "CPU"
# Between supervisors. It is in every node, so that all restart together when it changes.
PROTOCOL = 3
# In a container's command line. The supervisor fills it in, since our user's number differs by host.
USER_OPTION = "--user={uid}:{gid}"
TAILNET_ADDRESSES = ipaddress.ip_network("100.64.0.0/10")


@dataclass(frozen=True)
class Peer(Message):
    """A host that the firewall admits."""

    address: str
    # Ours, through which it comes.
    interface: str


@dataclass(frozen=True)
class Container(Message):
    image: str
    # Ending the command that started a container leaves it running, and this command removes it.
    removal: list[str]


@dataclass(frozen=True)
class Process(Message):
    protocol: int
    # Its name in the inventory.
    host: str
    # The name of its llama.cpp or its Python environment, if we installed one.
    software: str | None
    container: Container | None
    argv: list[str]
    environment: dict[str, str]
    # Each file's path, by the name under which the engine sees it.
    files: dict[str, str]
    # The bytes that it takes of each GPU and of the RAM. A GPU's part of unified memory counts in both.
    held: dict[str, int]
    # It takes them only while the model is in use.
    unloads: bool
    # How long the engine gets to end by itself.
    stop_seconds: int
    # The other ranks reach it here, on these ports and on any that the engine chooses.
    address: str
    ports: list[int]
    peers: list[Peer]

    def as_stored(self) -> dict[str, Any]:
        return {**asdict(self), "is_head": isinstance(self, Head)}


@dataclass(frozen=True)
class Rpc(Message):
    """What only llama.cpp's worker has."""

    port: int
    # The folder in which it keeps large tensors, which come to at most `weight_bytes`.
    cache: str
    weight_bytes: int


@dataclass(frozen=True)
class Worker(Process):
    # Its supervisor's.
    watch_port: int
    head: str | None
    head_address: str
    rpc: Rpc | None
    # Of its model, in the API. Release 0.1.0 stored none.
    name: str = ""


@dataclass(frozen=True)
class Contact(Message):
    """A worker, as its head knows it."""

    address: str
    watch_port: int
    rpc_port: int | None


@dataclass(frozen=True)
class Front(Message):
    """Where the head's supervisor takes requests from the gateway."""

    address: str
    port: int
    leader: str
    # None on the leader itself.
    gateway: Peer | None


@dataclass(frozen=True)
class Checks(Message):
    """How to tell that an engine works."""

    # It answers here once it has loaded.
    loaded_path: str
    # What the pattern finds there changes for as long as any request gets on.
    progress_path: str
    progress_pattern: str
    # Without requests, it is asked for a token this often.
    quiet_seconds: int
    # It hangs if it does neither for this long.
    timeout: int
    load_timeout: int
    # Pairs of a page and a pattern. All that they find adds up to the tokens so far: those that it has
    # written, or for an embedding those that it has read.
    token_counters: list[list[str]] = field(default_factory=list)


@dataclass(frozen=True)
class Head(Process):
    """Rank 0, which has the API and starts the others."""

    # In the API.
    name: str
    engine: str
    task: str
    # Of the engine's own API.
    url: str
    # Release 0.1.0 had neither: its engine was the endpoint.
    front: Front | None
    checks: Checks | None
    idle_unload: int | None
    # Only llama.cpp's log says where the weights went.
    reads_log: bool
    workers: dict[str, Contact]


Node = Union[Head, Worker]
# By slug.
Nodes = dict[str, Node]


def node_from_stored(stored: Mapping[str, Any]) -> Node:
    if "is_leader" in stored:
        return _from_version_1(stored)
    values = {name: value for name, value in stored.items() if name not in ("is_head", "version")}
    values["container"] = values["container"] and Container(**values["container"])
    values["peers"] = [Peer(**peer) for peer in values["peers"]]
    if not stored["is_head"]:
        values["rpc"] = values["rpc"] and Rpc(**values["rpc"])
        return Worker(**values)
    front = values["front"]
    values["front"] = Front(**{**front, "gateway": front["gateway"] and Peer(**front["gateway"])})
    values["checks"] = Checks(**values["checks"])
    values["workers"] = {host: Contact(**contact) for host, contact in values["workers"].items()}
    return Head(**values)


def _from_version_1(stored: Mapping[str, Any]) -> Node:
    """One llama.cpp model. It is replaced at the next change, and runs again if that is rolled back."""
    argv, address = stored["argv"], stored["address"]
    common = {
        "protocol": 1,
        "host": "",
        "software": stored["build"],
        "container": None,
        "argv": argv,
        "environment": stored["environment"],
        "files": stored.get("shards", {}),
        "held": stored["held"],
        "unloads": False,
        "stop_seconds": 0,
        "address": address,
    }
    if not stored["is_leader"]:
        interface = TAILNET if ipaddress.ip_address(address) in TAILNET_ADDRESSES else ""
        return Worker(
            **common,
            ports=[stored["port"], stored["watch_port"]],
            peers=[Peer(stored["leader_address"], interface)],
            watch_port=stored["watch_port"],
            head=stored.get("leader"),
            head_address=stored["leader_address"],
            rpc=Rpc(stored["port"], stored["environment"]["LLAMA_CACHE"], stored["weight_bytes"]),
        )
    return Head(
        **common,
        ports=[int(stored["url"].rpartition(":")[2])],
        peers=[],
        name=argv[argv.index("--alias") + 1],
        engine="llama.cpp",
        task="generate",
        url=stored["url"],
        front=None,
        checks=None,
        idle_unload=None,
        reads_log=True,
        workers={
            one["host"]: Contact(one["address"], one["watch_port"], one["port"]) for one in stored["workers"]
        },
    )
