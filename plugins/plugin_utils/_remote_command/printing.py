"""Passing on what the hosts print."""

from __future__ import annotations

import os
import sys
import threading
from collections.abc import Iterable
from typing import TextIO

from ...module_utils._host.text import printable
from .._problems import HostProblem, grouped

LONGEST_LINE = 65_536
_writing = threading.Lock()


class Stream:
    """With a prefix it writes whole lines, so that those of several hosts do not mix."""

    def __init__(self, file: TextIO, prefix: str) -> None:
        self._file, self._prefix, self._rest = file, prefix.encode(), b""

    def write(self, data: bytes) -> None:
        if self._prefix:
            *lines, self._rest = (self._rest + data).split(b"\n")
            if len(self._rest) > LONGEST_LINE:
                lines, self._rest = [*lines, self._rest], b""
            data = b"".join(self._prefix + line + b"\n" for line in lines)
        # Past the file's buffer, whose lock a thread must not hold when Ctrl-C ends Python.
        with _writing:
            while data:
                data = data[os.write(self._file.fileno(), data) :]

    def finish(self) -> None:
        if self._rest:
            self.write(b"\n")


def print_problems(problems: Iterable[HostProblem]) -> None:
    for problem in grouped(problems):
        print("\n".join(map(printable, str(problem).split("\n"))), file=sys.stderr)
