"""The machine that host code looks at: a command runner and a file-system root, which tests replace."""

from __future__ import annotations

import contextlib
import os
import signal
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .problem import Problem

# As the shell and timeout(1) report them.
NOT_FOUND = 127
TIMED_OUT = 124
# A login without root often lacks the sbin folders. WSL keeps nvidia-smi in the last.
SYSTEM_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin:/usr/lib/wsl/lib"


@dataclass(frozen=True)
class Completed:
    status: int
    stdout: str = ""
    stderr: str = ""

    @property
    def ok(self) -> bool:
        return self.status == 0

    @property
    def complaint(self) -> str:
        """The end of what the program said, for an error message."""
        lines = (self.stderr.strip() or self.stdout.strip()).splitlines()
        return "\n".join(lines[-12:]) or f"exit status {self.status}"


def run_command(
    argv: Sequence[str | Path],
    *,
    timeout: float | None = 120,
    environment: Mapping[str, str] | None = None,
    stdin: str = "",
    user: tuple[int, int] | None = None,
) -> Completed:
    # Root's groups must go too, or the command could do more than the user can.
    identity: dict[str, Any] = {"user": user[0], "group": user[1], "extra_groups": []} if user else {}
    path = f"{os.environ.get('PATH', SYSTEM_PATH)}:{SYSTEM_PATH}"
    try:
        process = subprocess.Popen(
            argv,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            encoding="utf-8",
            errors="replace",
            env={**os.environ, "PATH": path, "LC_ALL": "C.UTF-8", **(environment or {})},
            cwd="/",
            start_new_session=True,
            **identity,
        )
    except OSError as error:
        return Completed(NOT_FOUND if isinstance(error, FileNotFoundError) else 126, stderr=str(error))
    try:
        stdout, stderr = process.communicate(stdin, timeout)
    except subprocess.TimeoutExpired:
        # No wait after the kill: a program stuck in a GPU driver never ends.
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        return Completed(TIMED_OUT, stderr=f"{argv[0]} gave no answer within {timeout} s")
    return Completed(process.returncode, stdout, stderr)


@dataclass(frozen=True)
class Host:
    run: Callable[..., Completed] = run_command
    root: Path = Path("/")

    def path(self, absolute: str) -> Path:
        return self.root / absolute.lstrip("/")

    def read(self, absolute: str) -> str:
        return read_text(self.path(absolute))

    def must(self, argv: Sequence[str | Path], *, doing: str, remedy: str, **options: Any) -> str:
        """Run a command that has to succeed, and return its output."""
        done = self.run(argv, **options)
        if not done.ok:
            raise Problem(f"Could not {doing}: {done.complaint}", remedy)
        return done.stdout


def read_text(path: Path) -> str:
    """A file's text, or nothing: kernel files come and go, and some refuse to be read."""
    try:
        return path.read_text(encoding="utf-8-sig", errors="replace").strip()
    except OSError:
        return ""


def wait_for(condition: Callable[[], object], seconds: float, interval: float = 0.25) -> bool:
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() >= deadline:
            return False
        time.sleep(interval)
    return True
