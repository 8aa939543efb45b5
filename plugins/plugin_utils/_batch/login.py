"""Reaching a login node without root: its Python, and the SSH connection that the user has open."""

from __future__ import annotations

import shlex
from collections.abc import Sequence

from ...module_utils._batch.contract import Python
from ...module_utils._host.problem import Problem
from .._fleet.open_connection import reuse_open_connection
from .._fleet.remote import Remote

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


def connect(remote: Remote, setup: Sequence[str]) -> Python:
    """Find the login's Python, and use it for this task's calls. `setup` is batch_python_setup."""
    reuse_open_connection(remote.action._connection)
    named = remote.variable("ansible_python_interpreter") or "auto"
    named = None if named.startswith("auto") else named.removeprefix("/usr/bin/env ")
    script = search_script(named, setup).encode()
    done = remote.action._low_level_execute_command("/bin/sh", in_data=script, sudoable=False)
    python = found_python(done["stdout"], done["stderr"], named)
    _use_python(remote, python)
    return python


def reconnect(remote: Remote, python: Python) -> None:
    """As `connect`, in a later task."""
    reuse_open_connection(remote.action._connection)
    _use_python(remote, python)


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


def _use_python(remote: Remote, python: Python) -> None:
    remote.variables = {**remote.variables, "ansible_python_interpreter": python.path}
    if python.libraries:
        remote.action._task.environment = [{"LD_LIBRARY_PATH": python.libraries}]
