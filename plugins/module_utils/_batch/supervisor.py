"""The process that runs points, one after another, and sees each to its end.

It adopts every orphan of a command, so it knows when the last one has gone. It shares the point's lock and
writes the exit marker, so a point that outlives its driver still counts. A signal to it cancels the point.
"""

from __future__ import annotations

import contextlib
import ctypes
import json
import math
import os
import select
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from .._host import processes
from . import disk
from .locks import Locks
from .point_folder import LOG, PointFolder
from .point_tree import Tree, drop_bytecode
from .stopping import GRACE_SECONDS

# For what a command leaves in the background, such as a `tee` that has yet to write.
LINGER_SECONDS = 5
MOST_LOCKS = 200
PR_SET_PDEATHSIG, PR_SET_CHILD_SUBREAPER = 1, 36


@dataclass(frozen=True)
class Order:
    folder: str
    submission: str
    # Relative to the folder.
    store: str
    input_names: list[str]
    link_names: list[str]
    argv: list[str]
    environment: dict[str, str]
    umask: int


def main() -> None:
    """Standard input is a socket. Each order comes with its locks, and is answered once they are closed."""
    os.setsid()
    channel, command = socket.socket(fileno=0), _ProcessTree()
    with contextlib.suppress(ConnectionError), channel.makefile("rb") as lines:
        while locks := socket.recv_fds(channel, 1, MOST_LOCKS)[1]:
            order = Order(**json.loads(lines.readline()))
            try:
                _run(order, locks, command)
            except OSError as error:
                _say(f"{order.folder} could not be run to its end: {error}.", also_to_driver=True)
            os.chdir("/")
            for lock in locks:
                os.close(lock)
            channel.sendall(b"\n")


def _run(order: Order, locks: list[int], command: _ProcessTree) -> None:
    command.is_cancelled = False
    os.umask(order.umask)
    os.chdir(order.folder)
    point, tree = _where_it_is(order)
    point.mark_started(order.submission, socket.gethostname(), os.getpid())
    tree.copy_in(order.input_names)
    code = command.run(order, locks)
    point, tree = _where_it_is(order)
    # This only saves room, so a folder that the point has closed must not cost it its result.
    with contextlib.suppress(PermissionError):
        disk.make_links_relative(
            point.path, (name for name in point.contents() if name not in order.link_names)
        )
        drop_bytecode(point.path / "__pycache__")
        tree.link(tree.take_out(order.input_names))
    if code is not None:
        point.mark_ended(code)


def _where_it_is(order: Order) -> tuple[PointFolder, Tree]:
    """The run folder may be moved under a running point."""
    given = Path(order.folder)
    path = given if given.exists() and given.samefile(".") else Path.cwd()
    return PointFolder(path, "", Locks(path)), Tree(path, Path(os.path.normpath(path / order.store)))


def _say(text: str, *, also_to_driver: bool = False) -> None:
    with contextlib.suppress(OSError), Path(LOG).open("ab") as log:
        log.write(os.fsencode(f"meshfleet: {text}\n"))
    if also_to_driver:
        with contextlib.suppress(OSError):
            print(text, file=sys.stderr, flush=True)


class _ProcessTree:
    """A command and all its descendants."""

    def __init__(self) -> None:
        self.is_cancelled = self._is_gone = False
        self._prctl = ctypes.CDLL(None).prctl
        self._prctl(PR_SET_CHILD_SUBREAPER, ctypes.c_ulong(1))
        self._signals, self._waker = socket.socketpair()
        self._waker.setblocking(False)
        signal.set_wakeup_fd(self._waker.fileno(), warn_on_full_buffer=False)
        signal.signal(signal.SIGCHLD, lambda *_: None)
        for number in (signal.SIGHUP, signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: setattr(self, "is_cancelled", True))
        # Slurm's --signal may go to every process of a job, and is meant for the program.
        for number in (signal.SIGUSR1, signal.SIGUSR2, signal.SIGQUIT):
            signal.signal(number, lambda *_: None)

    def run(self, order: Order, locks: list[int]) -> int | None:
        """The exit code as a shell gives it, or None if the point was cancelled first."""
        if self.is_cancelled:
            return None
        with Path(LOG).open("ab") as log:
            self._command = command = subprocess.Popen(
                [word.encode(errors="surrogateescape") for word in order.argv],
                env=order.environment,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                pass_fds=locks,
                start_new_session=True,
                # Without us its result could not count.
                preexec_fn=lambda: self._prctl(PR_SET_PDEATHSIG, ctypes.c_ulong(signal.SIGTERM)),
            )
        self._wait(lambda: self.is_cancelled or command.returncode is not None, math.inf)
        self._wait(lambda: self.is_cancelled, LINGER_SECONDS)
        code = None if self.is_cancelled else command.returncode
        if not self._is_gone and code is not None:
            _say(f"Processes still ran {LINGER_SECONDS} s after the command had ended, and were stopped.")
        self._end()
        if code is not None and code < 0:
            _say(f"The command was ended by signal {-code}: {signal.strsignal(-code)}.")
            return 128 - code
        return code

    def _end(self) -> None:
        if not self._is_gone:
            processes.signal_each(processes.descendants(os.getpid()), signal.SIGTERM, signal.SIGCONT)
            self._wait(bool, GRACE_SECONDS)
        while not self._is_gone:
            processes.signal_each(processes.descendants(os.getpid()), signal.SIGKILL)
            self._wait(bool, 0.1)

    def _wait(self, is_enough: Callable[[], bool], seconds: float) -> None:
        """It also ends when the last process has gone."""
        deadline = time.monotonic() + seconds
        while self._reap() and not is_enough() and (left := deadline - time.monotonic()) > 0:
            if select.select([self._signals], [], [], min(left, 3600))[0]:
                self._signals.recv(4096)

    def _reap(self) -> bool:
        """Return whether any process is left."""
        try:
            while (ended := os.waitpid(-1, os.WNOHANG))[0]:
                if ended[0] == self._command.pid and self._command.returncode is None:
                    self._command.returncode = os.waitstatus_to_exitcode(ended[1])
            self._is_gone = False
        except ChildProcessError:
            self._is_gone = True
        return not self._is_gone
