"""A command and all its descendants. This process adopts their orphans, and so sees the last one go."""

from __future__ import annotations

import ctypes
import math
import os
import select
import signal
import socket
import subprocess
import time
from collections.abc import Callable

from .._host import processes
from .stopping import GRACE_SECONDS

PR_SET_CHILD_SUBREAPER = 36
# How soon it notices that the host has slept.
TICK_SECONDS = 0.25


class ProcessTree:
    def __init__(self) -> None:
        # Set by a signal to this process.
        self.is_cancelled = False
        self.is_gone = self.has_slept = False
        self._command: subprocess.Popen[bytes] | None = None
        ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, ctypes.c_ulong(1))
        self._signals, self._waker = socket.socketpair()
        self._waker.setblocking(False)
        signal.set_wakeup_fd(self._waker.fileno(), warn_on_full_buffer=False)
        signal.signal(signal.SIGCHLD, lambda *_: None)
        for number in (signal.SIGHUP, signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: setattr(self, "is_cancelled", True))
        # Slurm's --signal may go to every process of a job, and is meant for the program.
        for number in (signal.SIGUSR1, signal.SIGUSR2, signal.SIGQUIT):
            signal.signal(number, lambda *_: None)

    def follow(self, command: subprocess.Popen[bytes], seconds: float, longest_sleep: float) -> None:
        """Until the command ends or is cancelled, time is up, or the host has slept for too long."""
        self._command, self.has_slept = command, False
        looked = time.clock_gettime(time.CLOCK_BOOTTIME)

        def is_over() -> bool:
            nonlocal looked
            before, looked = looked, time.clock_gettime(time.CLOCK_BOOTTIME)
            self.has_slept = looked - before > longest_sleep
            return self.is_cancelled or self.has_slept or command.returncode is not None

        self.wait(is_over, seconds, TICK_SECONDS if longest_sleep < math.inf else 3600)

    def end(self, *, at_once: bool = False) -> None:
        if self._reap() and not at_once:
            processes.signal_each(processes.descendants(os.getpid()), signal.SIGTERM, signal.SIGCONT)
            self.wait(bool, GRACE_SECONDS)
        while not self.is_gone:
            processes.signal_each(processes.descendants(os.getpid()), signal.SIGKILL)
            self.wait(bool, 0.1)

    def wait(self, is_enough: Callable[[], bool], seconds: float, tick: float = 3600) -> None:
        """It also ends when the last process has gone."""
        deadline = time.monotonic() + seconds
        while self._reap() and not is_enough() and (left := deadline - time.monotonic()) > 0:
            if select.select([self._signals], [], [], min(left, tick))[0]:
                self._signals.recv(4096)

    def _reap(self) -> bool:
        """Return whether any process is left."""
        command = self._command
        try:
            while (ended := os.waitpid(-1, os.WNOHANG))[0]:
                if command and ended[0] == command.pid and command.returncode is None:
                    command.returncode = os.waitstatus_to_exitcode(ended[1])
            self.is_gone = False
        except ChildProcessError:
            self.is_gone = True
        return not self.is_gone
