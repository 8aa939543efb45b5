"""Getting a foothold on a login node: its Python, and the SSH connection that the user has open."""

from __future__ import annotations

import re
import shlex
from collections.abc import Sequence
from dataclasses import dataclass

from ...module_utils._host.host import run_command
from ...module_utils._host.problem import Problem

FOUND = "meshfleet-python"
PYTHONS = [
    "python3",
    *(f"python3.{minor}" for minor in range(15, 8, -1)),
    "python",
    *(f'"$HOME"/{conda}/bin/python3' for conda in ("miniforge3", "miniconda3", "anaconda3")),
]
# A module's Python may need the module's libraries.
PROBE = (
    "import os, sys; sys.version_info >= (3, 9) or sys.exit(1); "
    f"print('', '{FOUND}', sys.executable, os.path.expanduser('~'), "
    "os.environ.get('LD_LIBRARY_PATH', ''), sep='\\n')"
)


@dataclass(frozen=True)
class Python:
    path: str
    home: str
    libraries: str

    @property
    def command(self) -> list[str]:
        return (
            ["/usr/bin/env", f"LD_LIBRARY_PATH={self.libraries}", self.path]
            if self.libraries
            else [self.path]
        )


def search_script(named: str | None, setup: Sequence[str]) -> str:
    """For sh's input. It tries a plain shell, then a login shell after the setup lines."""
    candidates = shlex.quote(named) if named else " ".join(PYTHONS)
    search = f'for python in {candidates}; do "$python" -c {shlex.quote(PROBE)} 2> /dev/null && exit; done'
    in_login = shlex.quote("\n".join([*setup, search, "python3 --version >&2"]))
    plain = "" if setup else f"unset LD_LIBRARY_PATH; {search}\n"
    return f"{{ {plain}exec bash --login -c {in_login}; }} < /dev/null\n"


def found_python(stdout: str, stderr: str, named: str | None) -> Python:
    _, found, answer = stdout.replace("\r\n", "\n").partition(f"\n{FOUND}\n")
    if found:
        return Python(*answer.split("\n")[:3])
    said = " ".join(stderr.split())[-300:]
    raise Problem(
        f"{named or 'No Python there'} {'is not' if named else 'is'} of version 3.9 or later. {said}".strip(),
        "Name the lines that provide one, as in `batch_python_setup: [module load python]`, "
        "or set ansible_python_interpreter.",
    )


def open_connection(ssh: Sequence[str]) -> str | None:
    """The socket of the user's own master connection. `ssh` is the command up to and with the host."""
    found = re.search(r"^controlpath (.+)$", run_command([ssh[0], "-G", *ssh[1:]]).stdout, re.MULTILINE)
    return found[1] if found and run_command([ssh[0], "-O", "check", *ssh[1:]], timeout=10).ok else None
