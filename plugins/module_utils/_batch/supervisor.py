"""The process that runs points, one after another, and sees each to its end.

It shares the point's lock and writes the exit marker, so a point that outlives its driver still counts. A
signal to it cancels the point.
"""

from __future__ import annotations

import contextlib
import json
import math
import os
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .._host.host import TIMED_OUT
from . import commits, disk
from .locks import Locks
from .point_folder import ATTEMPT, LOG, PREFIX, PointFolder, Start
from .point_tree import Tree, drop_bytecode
from .process_tree import ProcessTree

# For what a command leaves in the background, such as a `tee` that has yet to write.
LINGER_SECONDS = 5
MOST_LOCKS = 200
# A point that takes less is not worth a wait for the disk.
QUICK_SECONDS = 0.2
# Runs what the kernel cannot, such as a script without a first line, or else says why not.
THROUGH_BASH = ["bash", "--norc", "-c", 'exec -- "$@"', "meshfleet"]


@dataclass(frozen=True)
class Order:
    folder: str
    # The fields of a Start.
    start: dict[str, Any]
    # Relative to the folder.
    store: str
    input_names: list[str]
    link_names: list[str]
    argv: list[str]
    environment: dict[str, str]
    umask: int
    # In seconds; 0 is no limit. After a longer sleep of this host, the point runs elsewhere.
    timeout: int
    longest_sleep: float
    # Whether the output is copied from here to the run folder, which puts it on a disk.
    is_spooled: bool


@dataclass(frozen=True)
class Outcome:
    # As a shell gives it. None if the point was interrupted.
    code: int | None
    # Whether the supervisor died.
    is_lost: bool = False


def send(channel: socket.socket, order: Order, locks: Sequence[int]) -> None:
    """Its first byte carries the locks."""
    message = b"\n%b\n" % json.dumps(vars(order)).encode()
    if rest := message[socket.send_fds(channel, [message], locks) :]:
        channel.sendall(rest)


def main() -> None:
    """Standard input is a socket. Each order comes with locks, and gets an Outcome once they are closed."""
    if os.fork():
        _guard()
    os.setsid()
    channel, supervisor = socket.socket(fileno=0), _Supervisor()
    with contextlib.suppress(ConnectionError), channel.makefile("rb") as lines:
        while locks := socket.recv_fds(channel, 1, MOST_LOCKS)[1]:
            order = Order(**json.loads(lines.readline()))
            try:
                outcome = supervisor.run(order, locks)
            except OSError as error:
                _say(f"{order.folder} could not be run to its end: {error}.", also_to_driver=True)
                outcome = Outcome(None)
            os.chdir("/")
            for lock in locks:
                os.close(lock)
            channel.sendall(json.dumps(vars(outcome)).encode())
    supervisor.committer.close()


def _guard() -> None:
    """The supervisor's parent. It ends what a killed supervisor leaves, whose result could not count.

    It also takes the blow when Ray kills the children of a worker that it has lost.
    """
    os.close(0)
    orphans = ProcessTree()
    os.wait()
    orphans.end()
    os._exit(0)


class _Supervisor:
    def __init__(self) -> None:
        self._processes, self.committer = ProcessTree(), commits.Committer()
        self._environment = dict(os.environ)
        self._where = {"host": socket.gethostname(), "process_group": str(os.getpid())}

    def run(self, order: Order, locks: list[int]) -> Outcome:
        self._processes.is_cancelled, began = False, time.monotonic()
        os.umask(order.umask)
        os.chdir(order.folder)
        point = _where_it_is(order)
        point.mark_started(Start(**{**order.start, **self._where}))
        if order.input_names:
            _tree(point, order).copy_in(order.input_names)
        code = None if self._processes.is_cancelled else self._run_command(order, locks)
        point = _where_it_is(order)
        # This only saves room, so a folder that the point has closed must not cost it its result.
        with contextlib.suppress(PermissionError):
            _tidy(point, order)
        if code is None:
            return Outcome(None)
        if code or time.monotonic() - began > QUICK_SECONDS or not disk.is_local(point.path):
            point.mark_ended(code)
        else:
            point.mark_ended_for_this_boot(code)
            if not order.is_spooled:
                self.committer.add(point.path)
        return Outcome(code)

    def _take_on(self, environment: dict[str, str]) -> None:
        """For the command to inherit. Few variables differ between points, and encoding all is slow."""
        for name in self._environment.keys() - environment.keys():
            del os.environ[name]
        os.environ.update(environment.items() - self._environment.items())
        self._environment = environment

    def _run_command(self, order: Order, locks: list[int]) -> int | None:
        self._take_on(order.environment)
        processes, command = self._processes, _start(order, locks)
        processes.follow(command, order.timeout or math.inf, order.longest_sleep or math.inf)
        if command.returncode is None and processes.has_slept:
            processes.end(at_once=True)
            _say("This node slept, so Ray has given the point to another.")
            return None
        if command.returncode is None and not processes.is_cancelled:
            _say(f"The command is stopped, since its timeout of {order.timeout:,} s is over.")
            processes.end()
            return TIMED_OUT
        if not processes.is_gone:
            processes.wait(lambda: processes.is_cancelled, LINGER_SECONDS)
        code = None if processes.is_cancelled else command.returncode
        if not processes.is_gone:
            if code is not None:
                _say(f"Processes still ran {LINGER_SECONDS} s after the command had ended, and were stopped.")
            processes.end()
        if code is not None and code < 0:
            _say(f"The command was ended by signal {-code}: {signal.strsignal(-code)}.")
            return 128 - code
        return code


def _start(order: Order, locks: list[int]) -> subprocess.Popen[bytes]:
    log = os.open(LOG, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o666)

    def start(argv: list[str]) -> subprocess.Popen[bytes]:
        return subprocess.Popen(
            [word.encode(errors="surrogateescape") for word in argv],
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            pass_fds=locks,
            start_new_session=True,
        )

    try:
        return start(order.argv)
    except OSError:
        return start([*THROUGH_BASH, *order.argv])
    finally:
        os.close(log)


def _tidy(point: PointFolder, order: Order) -> None:
    with os.scandir(point.path) as entries:
        others = [entry.name for entry in entries if not entry.is_file(follow_symlinks=False)]
    own = [name for name in others if name not in order.link_names and not name.startswith((PREFIX, ATTEMPT))]
    if own:
        disk.make_links_relative(point.path, own)
        drop_bytecode(point.path / "__pycache__")
    if order.input_names:
        tree = _tree(point, order)
        tree.link(tree.take_out(order.input_names))


def _where_it_is(order: Order) -> PointFolder:
    """The run folder may be moved under a running point."""
    path = Path(order.folder)
    try:
        is_there = os.path.samefile(order.folder, ".")  # noqa: PTH121 (paths cost as much as the calls)
    except OSError:
        is_there = False
    path = path if is_there else Path.cwd()
    return PointFolder(path, "", Locks(path))


def _tree(point: PointFolder, order: Order) -> Tree:
    return Tree(point.path, Path(os.path.normpath(point.path / order.store)))


def _say(text: str, *, also_to_driver: bool = False) -> None:
    with contextlib.suppress(OSError), Path(LOG).open("ab") as log:
        log.write(os.fsencode(f"meshfleet: {text}\n"))
    if also_to_driver:
        with contextlib.suppress(OSError):
            print(text, file=sys.stderr, flush=True)
