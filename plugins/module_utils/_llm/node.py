"""A host's part of the model, as node.json stores it for the supervisor."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Union

from .._host.messages import Message

# llama.cpp's name for the RAM as a device.
CPU = "CPU"
# Between supervisors. It is in every node, so that all restart together when it changes.
PROTOCOL = 2


@dataclass(frozen=True)
class Process(Message):
    build: str
    protocol: int
    argv: list[str]
    environment: dict[str, str]
    # The bytes that it takes of each device.
    held: dict[str, int]
    address: str


@dataclass(frozen=True)
class Worker(Process):
    port: int
    # Its supervisor's.
    watch_port: int
    leader: str | None
    leader_address: str
    weight_bytes: int

    @property
    def ports(self) -> list[int]:
        return [self.port, self.watch_port]

    @property
    def cache(self) -> Path:
        return Path(self.environment["LLAMA_CACHE"])

    def as_stored(self) -> dict[str, Any]:
        return {**vars(self), "is_leader": False}


@dataclass(frozen=True)
class Leader(Process):
    url: str
    # The model's key.
    model: str
    # Each file's path, by the name under which the service sees it.
    shards: dict[str, str]
    loaded_file: str
    workers: dict[str, Worker]

    @property
    def ports(self) -> list[int]:
        return [int(self.url.rpartition(":")[2])]

    def as_stored(self) -> dict[str, Any]:
        workers = [{"host": host, **worker.as_stored()} for host, worker in self.workers.items()]
        return {**vars(self), "is_leader": True, "workers": workers}


Node = Union[Leader, Worker]


def node_from_stored(stored: Mapping[str, Any]) -> Node:
    if not stored["is_leader"]:
        return _worker(stored)
    workers = {worker["host"]: _worker(worker) for worker in stored["workers"]}
    return Leader(**_fields(Leader, {**stored, "workers": workers}))


def _worker(stored: Mapping[str, Any]) -> Worker:
    return Worker(**_fields(Worker, stored))


def _fields(kind: type[Process], stored: Mapping[str, Any]) -> dict[str, Any]:
    # Release 0.1.0 stored neither of these.
    values = {"protocol": 1, "leader": None, **stored}
    return {name: values[name] for name in kind.__dataclass_fields__}
