"""Lines of shell on many hosts at once. A sleeping host holds the others up only briefly."""

from __future__ import annotations

import contextlib
import os
import resource
import signal
import subprocess
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from io import BufferedReader
from typing import cast

from ...module_utils._host.problem import Problem
from .scripts import ANSWERED, NOT_INSTALLED
from .target import Target

# How long a host may stay silent after the latest of the others has answered.
GRACE_SECONDS = 3
SSH_FAILED = 255
# What ssh says, and what helps.
REMEDIES = {
    "Host key verification failed": "Log in once with ssh, and check its key.",
    "Permission denied": "Check ansible_user and the key, which ssh-agent must hold if it has a passphrase.",
}
Sink = Callable[[bytes], object]


class Call:
    """What the host prints goes to the sinks as it comes. Without them it is kept."""

    def __init__(
        self,
        target: Target,
        line: str,
        *,
        password: str | None = None,
        holds_input_open: bool = False,
        sinks: tuple[Sink, Sink] | None = None,
    ) -> None:
        self.target, self.output, self.errors = target, bytearray(), bytearray()
        self.answered_at: float | None = None
        self._line, self._password, self._holds_input_open = line, password, holds_input_open
        self._sinks = sinks or (self.output.extend, self.errors.extend)
        self._gave_up: Problem | None = None
        self._failure: OSError | None = None
        self._passing_errors = threading.Lock()
        self._passes_errors = False

    @property
    def status(self) -> int:
        return self._process.returncode

    @property
    def said(self) -> str:
        """The end of its errors, on one line."""
        return " ".join(self.errors.decode(errors="replace").split())[-300:]

    def problem(self) -> Problem | None:
        """Why the line did not run to its end, whatever the command itself says."""
        if self._gave_up:
            return self._gave_up
        if self.answered_at is None:
            remedy = next((helps for said, helps in REMEDIES.items() if said in self.said), None)
            return Problem(f"It did not answer: {self.said}", remedy or "Wake it, or check SSH.")
        if self.status == SSH_FAILED:
            return Problem("The connection broke.", "Wake it, or check SSH. Then run this again.")
        if self.status == NOT_INSTALLED:
            return Problem(
                "It does not have the command meshfleet yet.",
                "Run site.yml, or playbooks/batch.yml if it is only a batch host.",
            )
        return None

    def start(self) -> None:
        # Without the terminal, as under Ansible: many hosts cannot prompt at once.
        self._process = subprocess.Popen(
            [*self.target.shell, self._line],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            env=self.target.environment,
            start_new_session=True,
        )
        assert self._process.stdin
        with contextlib.suppress(BrokenPipeError):
            if self._password:
                os.write(self._process.stdin.fileno(), f"{self._password}\n".encode())
        if not self._holds_input_open:
            self._process.stdin.close()
        self._readers = [
            threading.Thread(target=read, daemon=True) for read in (self._read, self._read_errors)
        ]
        for reader in self._readers:
            reader.start()

    def is_over(self) -> bool:
        if self._failure:
            raise self._failure
        return self._gave_up is not None or (
            not self._readers[0].is_alive() and self._process.poll() is not None
        )

    def give_up(self, problem: Problem) -> None:
        self._gave_up = problem
        self.stop()

    def stop(self) -> None:
        assert self._process.stdin
        self._process.stdin.close()
        if self._process.poll() is None:
            # As Ctrl-C would, with any proxy. A master connection has left the group, and stays.
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(self._process.pid, signal.SIGINT if self.answered_at else signal.SIGTERM)

    def await_errors(self, until: float) -> None:
        """Not to their end, since a master connection's proxy keeps them open."""
        self._readers[1].join(max(0, until - time.monotonic()))

    def _read(self) -> None:
        output = cast("BufferedReader", self._process.stdout)
        if any(line.endswith(ANSWERED) for line in output):
            self.answered_at = time.monotonic()
            self._pass_errors_on()
            self._copy(output, self._sinks[0])

    def _read_errors(self) -> None:
        def keep_or_pass(data: bytes) -> None:
            with self._passing_errors:
                (self._sinks[1] if self._passes_errors else self.errors.extend)(data)

        self._copy(cast("BufferedReader", self._process.stderr), keep_or_pass)

    def _pass_errors_on(self) -> None:
        """Until the host answers, they are ssh's own, and make the problem's cause."""
        with self._passing_errors:
            early, self._passes_errors = bytes(self.errors), True
            self.errors.clear()
            self._sinks[1](early)

    def _copy(self, source: BufferedReader, sink: Sink) -> None:
        try:
            while data := source.read1():
                sink(data)
        except OSError as error:
            self._failure = error


def as_they_end(calls: Sequence[Call], *, seconds: float | None = None) -> Iterator[Call]:
    """`seconds` limits each host's work, once it has answered."""
    _allow_open_files(3 * len(calls))
    started = []
    try:
        for call in calls:
            call.start()
            started.append(call)
        began, running = time.monotonic(), list(calls)
        while running:
            latest = max((call.answered_at for call in calls if call.answered_at), default=None)
            for call in running:
                _give_up_if_late(call, began, latest, seconds)
            over, until = [call for call in running if call.is_over()], time.monotonic() + 0.1
            for call in over:
                running.remove(call)
                call.await_errors(until)
                yield call
            time.sleep(0.005 if time.monotonic() - began < 2 else 0.05)
    finally:
        for call in started:
            call.stop()


def run_all(calls: Sequence[Call], *, seconds: float | None = None) -> None:
    for _ in as_they_end(calls, seconds=seconds):
        pass


def _give_up_if_late(call: Call, began: float, latest: float | None, seconds: float | None) -> None:
    now, target = time.monotonic(), call.target
    if call.is_over():
        return
    if call.answered_at:
        if seconds and now - call.answered_at > seconds:
            cause = f"Its report took more than {seconds:g} s."
            call.give_up(Problem(cause, "Check that it and the servers of its file systems are awake."))
        return
    if target.has_own_timeout or not latest:
        deadline = began + target.connect_seconds
    else:
        deadline = max(began, latest) + GRACE_SECONDS
    if now > deadline:
        cause = f"It did not answer within {now - began:.0f} s."
        call.give_up(Problem(cause, "Wake it, or check SSH. If its login is only slow, add --timeout 30."))


def _allow_open_files(count: int) -> None:
    """macOS begins with 256."""
    allowed, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    if allowed != resource.RLIM_INFINITY and allowed < count + 100:
        with contextlib.suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (count + 100, most))
