"""The supervisor of every other rank. It does as its head says."""

from __future__ import annotations

import contextlib
import select
import socket
from collections.abc import Collection
from pathlib import Path

from ..._host import disk, network
from ..._host.host import Host, wait_for
from .. import state, tensor_cache
from ..node import Rpc, Worker
from ..place import Place
from ..state import LOADING, READY, WAITING, State
from . import channel
from .channel import TICK_SECONDS, Channel, Lost
from .engine import Engine
from .room import Room


class WorkerSupervisor:
    def __init__(self, place: Place, node: Worker) -> None:
        self._place, self._node = place, node
        self._room = Room(place, node)
        self._engine: Engine | None = None

    def run(self) -> None:
        state.write(self._place, State(WAITING))
        with channel.listen(self._node.address, self._node.watch_port) as listener:
            head = None
            while True:
                head = head or self._admit(listener)
                if head:
                    head = self._serve(head, listener)

    def _admit(self, listener: socket.socket) -> Channel | None:
        """Anything but the head's greeting is a probe."""
        with contextlib.suppress(OSError):
            connection, (address, _) = listener.accept()
            head = Channel(connection, address)
            with contextlib.suppress(Lost):
                if address == self._node.head_address and head.receive(2)[0] == channel.HELLO:
                    return head
            head.close()
        return None

    def _serve(self, head: Channel, listener: socket.socket) -> Channel | None:
        """For one load. Returns the head's next connection, if that came before this one ended."""
        successor = None
        try:
            with contextlib.suppress(Lost):
                successor = self._obey(head, listener)
        finally:
            if self._engine:
                self._engine.stop()
        self._engine = None
        self._room.leave()
        state.write(self._place, State(WAITING))
        with contextlib.closing(head), contextlib.suppress(Lost):
            head.send(channel.STOP)
        return successor

    def _obey(self, head: Channel, listener: socket.socket) -> Channel | None:
        head.send(channel.HELLO)
        is_reserving, told = False, set()
        while True:
            word, value = head.receive(TICK_SECONDS)
            if word == channel.STOP:
                return None
            # A head that rebooted never closed its last connection.
            if select.select([listener], [], [], 0)[0] and (successor := self._admit(listener)):
                return successor
            is_reserving |= word == channel.RESERVE
            if is_reserving and self._room.try_to_reserve():
                is_reserving = False
                head.send(channel.RESERVE)
            if word == channel.START:
                self._start(head, value)
            if word == channel.LOADED:
                self._room.has_loaded()
                state.write(self._place, State(READY))
            ending = self._engine and self._engine.ending()
            for news, value in ((channel.ENDED, ending), (channel.WANTED, self._room.is_wanted())):
                if value and news not in told:
                    told.add(news)
                    head.send(news, value)

    def _start(self, head: Channel, tensors: Collection[str]) -> None:
        rpc = self._node.rpc
        state.write(self._place, State(LOADING))
        try:
            engine = self._engine = Engine(self._node, more=_cache_options(rpc, tensors) if rpc else [])
        except OSError as error:
            head.send(channel.ENDED, f"cannot be started: {error}")
            return
        if rpc:
            wait_for(lambda: engine.ending() or rpc.port in network.listening_ports(Host()), 300, 0.05)
        head.send(channel.START)


def _cache_options(rpc: Rpc, tensors: Collection[str]) -> list[str]:
    """`tensors` are the checksums of the model's large ones."""
    cache = Path(rpc.cache)
    for file in tensor_cache.remove_damaged(cache, frozenset(tensors)):
        print(f"Removed {file}, which is not a whole tensor of the model.", flush=True)
    return ["--cache"] if disk.room(cache) + tensor_cache.size(cache) >= rpc.weight_bytes else []
