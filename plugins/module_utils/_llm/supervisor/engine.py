"""An engine's processes, or its container."""

from __future__ import annotations

import contextlib
import grp
import json
import os
import pwd
import re
import signal
import subprocess
import threading
from collections.abc import Sequence
from pathlib import Path
from typing import IO

from ..._host import accounts, processes
from ..._host.host import Host, run_command, wait_for
from .. import layout
from ..node import USER_OPTION, Node

WEIGHTS = re.compile(r"(\S+) model buffer size =\s*([\d.]+) MiB")
TROUBLE = re.compile(r"^[\d.]+ [WE] |^error|abort|crashed|assert", re.IGNORECASE)


class Engine:
    def __init__(self, node: Node, *, more: Sequence[str] = (), loaded_file: Path | None = None) -> None:
        """It starts at once. With a `loaded_file`, its log is read as llama.cpp's."""
        self._node = node
        self._remove_container()
        self._process = subprocess.Popen(
            [*_with_user(node), *more],
            env={**os.environ, **node.environment},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE if loaded_file else None,
            stderr=subprocess.STDOUT,
            start_new_session=True,
        )
        self._reader = threading.Thread(
            target=_read_log, args=(self._process.stdout, loaded_file), daemon=True
        )
        if loaded_file:
            self._reader.start()

    def ending(self) -> str | None:
        """How it has ended, if it has."""
        status = self._process.poll()
        if status is None:
            return None
        return f"ended with status {status}" if status >= 0 else f"was ended by signal {-status}"

    def stop(self) -> None:
        """When this returns, its memory is free."""
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self._process.pid, signal.SIGTERM if self._node.stop_seconds else signal.SIGKILL)
        wait_for(self.ending, self._node.stop_seconds, 0.1)
        self._remove_container()
        processes.end_session(self._process.pid)
        self._process.wait()
        if self._reader.is_alive():
            self._reader.join(5)

    def _remove_container(self) -> None:
        if self._node.container:
            run_command(self._node.container.removal)


def _with_user(node: Node) -> list[str]:
    if not node.container:
        return node.argv
    uid, gid = pwd.getpwnam(layout.USER)[2:4]
    groups = [f"--group-add={grp.getgrnam(name).gr_gid}" for name in accounts.gpu_groups(Host())]
    at = node.argv.index(USER_OPTION)
    return [*node.argv[:at], USER_OPTION.format(uid=uid, gid=gid), *groups, *node.argv[at + 1 :]]


def _read_log(log: IO[bytes], loaded_file: Path) -> None:
    """Only a verbose log says where the weights went, so little of it is passed on."""
    loaded: dict[str, float] = {}
    with log:
        for raw in log:
            line = raw.decode(errors="replace")
            if found := WEIGHTS.search(line):
                loaded[found[1]] = loaded.get(found[1], 0) + round(float(found[2]) * 2**20)
                loaded_file.write_text(json.dumps(loaded))
            if found or TROUBLE.search(line):
                print(line, end="", flush=True)
