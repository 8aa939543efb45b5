"""A driver's end of a supervisor. One serves many points, since Python is slow to start."""

from __future__ import annotations

import contextlib
import json
import os
import select
import socket
import subprocess
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

from . import launch, stopping, supervisor
from .point_folder import Start
from .recipe import Recipe
from .supervisor import Outcome
from .workspace import Workspace, outer_links

# Nothing on its command line names the driver or the job, so whoever kills those by name spares it.
START = (
    "import importlib, os, sys; sys.path.insert(0, os.environ['MESHFLEET_CODE']); "
    f"importlib.import_module('{supervisor.__name__}').main()"
)


def umask() -> int:
    """Read without setting it, which other threads would notice."""
    return int(Path("/proc/self/status").read_bytes().partition(b"Umask:")[2].split()[0], 8)


class Runner:
    def __init__(self, mask: int, *, is_spooled: bool = False, longest_sleep: float = 0) -> None:
        """The arguments are as for an Order."""
        self.umask, self._is_spooled, self._longest_sleep = mask, is_spooled, longest_sleep
        self._channel: socket.socket | None = None

    def start(
        self,
        recipe: Recipe,
        work: Workspace,
        start: Start,
        locks: Sequence[int],
        variables: Mapping[str, str],
    ) -> None:
        """The command shares the locks, so nobody else has its folder or its slot while it lives."""
        self._point, job = work.point, recipe.job
        argv, environment = launch.command(recipe, work.point.path, variables)
        order = supervisor.Order(
            folder=str(work.point.path),
            start=vars(start),
            store=os.path.relpath(work.tree.store, work.point.path) if job.input_names else "",
            input_names=job.input_names,
            link_names=list(outer_links(job)),
            argv=argv,
            environment=environment,
            umask=self.umask,
            timeout=job.timeout,
            longest_sleep=self._longest_sleep,
            is_spooled=self._is_spooled,
        )
        # An idle supervisor says nothing, so one that can be heard has died.
        if not self._channel or self._has_answered(0):
            self._spawn()
        assert self._channel
        with contextlib.suppress(ConnectionError):
            supervisor.send(self._channel, order, locks)

    def wait(self, seconds: float | None = None) -> Outcome | None:
        """None until the point has ended, with all its processes."""
        assert self._channel
        if seconds is not None and not self._has_answered(seconds):
            return None
        with contextlib.suppress(ConnectionError):
            if answer := self._channel.recv(4096):
                return Outcome(**json.loads(answer))
        stopping.end_strays([self._point])
        return Outcome(self._point.exit_code(), is_lost=True)

    def finish(self) -> None:
        """Wait until an idle supervisor has put all its points on the disk."""
        if self._channel:
            with contextlib.suppress(OSError):
                self._channel.shutdown(socket.SHUT_WR)
                self._channel.recv(1)

    def close(self) -> None:
        """A supervisor ends once its point has."""
        if self._channel:
            self._channel.close()
            self._channel = None

    def _has_answered(self, seconds: float) -> bool:
        assert self._channel
        poll = select.poll()
        poll.register(self._channel, select.POLLIN)
        return bool(poll.poll(1000 * seconds))

    def _spawn(self) -> None:
        self.close()
        self._channel, theirs = socket.socketpair()
        code = Path(supervisor.__file__).parents[supervisor.__name__.count(".")]
        with theirs:
            subprocess.Popen(
                [sys.executable, "-I", "-S", "-c", START],
                cwd="/",
                env={**os.environ, "MESHFLEET_CODE": str(code)},
                stdin=theirs.fileno(),
                stdout=subprocess.DEVNULL,
                start_new_session=True,
            )
