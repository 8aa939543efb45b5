"""Rank 0's supervisor. It starts all ranks together, and stops all when one fails."""

from __future__ import annotations

import contextlib
import signal
import socket
import time

from .. import checksums
from ..node import Head
from ..place import Place
from ..state import FAILED, LOADING, READY, RESTARTING, UNLOADED, WAITING
from . import channel
from .channel import TICK_SECONDS, Channel, Lost
from .engine import Engine
from .meter import Meter
from .relay import Relay
from .room import Room
from .watchdog import Watchdog

# The pause after each failure. Every restart may leak GPU memory, so one more failure is the last.
PAUSES = (1, 5, 30, 120)
FORGET_FAILURE_SECONDS = 6 * 3600
# Longer than the keepalive takes to give a host up.
STOP_SECONDS = 180


class Failure(Exception):
    """An engine has ended or hangs."""


class HeadSupervisor:
    def __init__(self, place: Place, node: Head) -> None:
        self._place, self._node = place, node
        self._relay, self._room = Relay(place, node), Room(place, node)
        self._workers: dict[str, Channel] = {}
        self._is_wanted = False

    def run(self) -> None:
        self._relay.open(UNLOADED if self._node.unloads else LOADING)
        failures: list[float] = []
        while True:
            if self._relay.state.phase == UNLOADED:
                self._relay.await_request()
            fault = self._serve_once()
            if not fault:
                continue
            now = time.monotonic()
            failures = [*(then for then in failures if now - then < FORGET_FAILURE_SECONDS), now]
            self._relay.set_state(failures=self._relay.state.failures + 1)
            if len(failures) > len(PAUSES):
                self._say(FAILED, f"{fault} After {len(failures)} failures, it is not started again.")
                while True:
                    signal.pause()
            time.sleep(PAUSES[len(failures) - 1])

    def _serve_once(self) -> str | None:
        """Returns the fault that ended it. Unloading is none, nor is a host that sleeps or reboots."""
        fault = None
        try:
            self._connect()
            self._reserve()
            self._serve()
        except Failure as failure:
            fault = str(failure)
        except Lost:
            pass
        # An engine may notice a lost host before we do.
        if not self._stop_workers():
            fault = None
            time.sleep(1)
        self._room.leave()
        return fault

    def _connect(self) -> None:
        channel.listen(self._node.address, 0).close()
        for host, worker in self._node.workers.items():
            while host not in self._workers:
                try:
                    self._workers[host] = _greet(host, worker.address, worker.watch_port)
                except (OSError, Lost):
                    self._say(WAITING, f"It needs {host}, at {worker.address}.")
                    time.sleep(1)
        self._is_wanted = False
        self._relay.set_state(phase=LOADING, reason="")

    def _reserve(self) -> None:
        # All models take their hosts in one order, so that no two wait for each other.
        for host in sorted([self._node.host, *self._workers]):
            if host in self._workers:
                self._workers[host].send(channel.RESERVE)
                while (host, channel.RESERVE) not in self._listen():
                    pass
            else:
                while not self._room.try_to_reserve():
                    self._listen()

    def _serve(self) -> None:
        """Until it is unloaded."""
        with contextlib.ExitStack() as running:
            try:
                self._start_workers()
                engine = self._start_engine()
                running.callback(engine.stop)
                watchdog = Watchdog(self._node, lambda: self._relay.is_busy)
                running.callback(watchdog.stop)
                running.callback(Meter(self._place, self._node, self._relay).stop)
                self._watch(engine, watchdog)
            # Before the engine stops, which takes a while: requests get the reason meanwhile.
            except Failure as failure:
                self._say(RESTARTING, str(failure))
                raise
            except Lost as lost:
                self._say(WAITING, f"Lost the worker {lost}.")
                raise
            self._say(UNLOADED)

    def _start_workers(self) -> None:
        tensors = checksums.tensors(self._node.files.values()) if self._node.reads_log else []
        for worker in self._workers.values():
            worker.send(channel.START, tensors)
        starting = {(host, channel.START) for host in self._workers}
        while starting:
            starting -= self._listen()

    def _start_engine(self) -> Engine:
        try:
            return Engine(self._node, loaded_file=self._place.loaded if self._node.reads_log else None)
        except OSError as error:
            raise Failure(f"Its engine cannot be started: {error}.") from None

    def _watch(self, engine: Engine, watchdog: Watchdog) -> None:
        while not self._may_unload():
            self._listen()
            if ending := engine.ending():
                raise Failure(f"Its engine {ending}.")
            if watchdog.fault:
                raise Failure(watchdog.fault)
            if watchdog.has_loaded and self._relay.state.phase != READY:
                self._room.has_loaded()
                for worker in self._workers.values():
                    worker.send(channel.LOADED)
                self._say(READY, loads=self._relay.state.loads + 1)

    def _may_unload(self) -> bool:
        if self._node.idle_unload is None or self._relay.state.phase != READY:
            return False
        is_wanted = self._is_wanted or self._room.is_wanted()
        return self._relay.try_to_close(self._node.idle_unload, is_wanted=is_wanted)

    def _listen(self) -> set[tuple[str, str | None]]:
        """Wait a moment, and return what each worker has said."""
        time.sleep(TICK_SECONDS)
        said = set()
        for host, worker in self._workers.items():
            word, value = worker.receive()
            if word == channel.ENDED:
                raise Failure(f"Its engine on {host} {value}.")
            self._is_wanted |= word == channel.WANTED
            said.add((host, word))
        return said

    def _stop_workers(self) -> bool:
        """Returns whether all were there to confirm it."""
        workers, self._workers = self._workers.values(), {}
        for worker in workers:
            with contextlib.suppress(Lost):
                worker.send(channel.STOP)
        confirmed = [_has_stopped(worker) for worker in workers]
        return all(confirmed)

    def _say(self, phase: str, reason: str = "", **more: int) -> None:
        if (phase, reason) != (self._relay.state.phase, self._relay.state.reason):
            self._relay.set_state(phase=phase, reason=reason, **more)
            print(f"The model {self._relay.state.sentence}", flush=True)


def _greet(host: str, address: str, port: int) -> Channel:
    worker = Channel(socket.create_connection((address, port), 5), host)
    with contextlib.ExitStack() as unless_it_answers:
        unless_it_answers.callback(worker.close)
        worker.send(channel.HELLO)
        if worker.receive(STOP_SECONDS)[0] != channel.HELLO:
            raise Lost(host)
        unless_it_answers.pop_all()
    return worker


def _has_stopped(worker: Channel) -> bool:
    with contextlib.closing(worker), contextlib.suppress(Lost):
        # One that is still stopping was there all the same.
        while worker.receive(STOP_SECONDS)[0] not in (channel.STOP, None):
            pass
        return True
    return False
