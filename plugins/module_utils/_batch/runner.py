"""A driver's end of a supervisor. One serves many points, since Python is slow to start."""

from __future__ import annotations

import contextlib
import json
import os
import selectors
import socket
import subprocess
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

from . import shell, stopping, supervisor
from .recipe import Recipe
from .workspace import Workspace

# Nothing on its command line names the driver or the job, so whoever kills those by name spares it.
START = (
    "import importlib, os, sys; sys.path.insert(0, os.environ['MESHFLEET_CODE']); "
    f"importlib.import_module('{supervisor.__name__}').main()"
)


def umask() -> int:
    """Read without setting it, which other threads would notice."""
    return int(Path("/proc/self/status").read_bytes().partition(b"Umask:")[2].split()[0], 8)


class Runner:
    def __init__(self) -> None:
        self._channel: socket.socket | None = None

    def start(
        self,
        recipe: Recipe,
        work: Workspace,
        submission: str,
        locks: Sequence[int],
        variables: Mapping[str, str],
        mask: int,
    ) -> None:
        """The command shares the locks, so nobody else has its folder or its slot while it lives."""
        self._point, job = work.point, recipe.job
        order = supervisor.Order(
            folder=str(work.point.path),
            submission=submission,
            store=os.path.relpath(work.tree.store, work.point.path),
            input_names=job.input_names,
            link_names=list(job.links),
            argv=shell.argv(recipe),
            environment=shell.variables(recipe, work.point.path, variables),
            umask=mask,
        )
        # An idle supervisor says nothing, so one that can be heard has died.
        if not self._channel or self._has_answered(0):
            self._spawn()
        assert self._channel
        with contextlib.suppress(ConnectionError):
            socket.send_fds(self._channel, [b"\n"], locks)
            self._channel.sendall(json.dumps(vars(order)).encode() + b"\n")

    def wait(self, seconds: float | None = None) -> bool:
        """Return whether the point has ended, with all its processes."""
        assert self._channel
        if not self._has_answered(seconds):
            return False
        with contextlib.suppress(ConnectionError):
            if self._channel.recv(1):
                return True
        stopping.end_strays([self._point])
        return True

    def close(self) -> None:
        """A supervisor ends once its point has."""
        if self._channel:
            self._channel.close()
            self._channel = None

    def _has_answered(self, seconds: float | None) -> bool:
        assert self._channel
        with selectors.PollSelector() as selector:
            selector.register(self._channel, selectors.EVENT_READ)
            return bool(selector.select(seconds))

    def _spawn(self) -> None:
        self.close()
        self._channel, theirs = socket.socketpair()
        code = Path(supervisor.__file__).parents[supervisor.__name__.count(".")]
        with theirs:
            # By way of a shell, since Ray kills the children of a worker that it has lost.
            subprocess.Popen(
                ["/bin/sh", "-c", '"$@"; :', "meshfleet-supervisor", sys.executable, "-I", "-S", "-c", START],
                cwd="/",
                env={**os.environ, "MESHFLEET_CODE": str(code)},
                stdin=theirs.fileno(),
                stdout=subprocess.DEVNULL,
                start_new_session=True,
            )
