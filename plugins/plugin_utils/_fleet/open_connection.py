"""The SSH connection that the user has open."""

from __future__ import annotations

import re
import shlex
from collections.abc import Sequence
from typing import Any

from ...module_utils._host.host import run_command


def reuse_open_connection(connection: Any) -> None:
    """Ansible would open a connection of its own, which a second factor does not allow."""
    if connection.transport != "ssh":
        return
    option = connection.get_option
    ssh = [option("ssh_executable")]
    for name in ("ssh_args", "ssh_common_args", "ssh_extra_args"):
        ssh += shlex.split(option(name) or "")
    for flag, name in (("-p", "port"), ("-l", "remote_user")):
        if option(name):
            ssh += [flag, str(option(name))]
    if socket := _socket([*ssh, option("host")]):
        setting = shlex.quote(f'ControlPath="{socket.replace("%", "%%")}"')
        connection.set_option("ssh_args", f"-o {setting} {option('ssh_args') or ''}")


def _socket(ssh: Sequence[str]) -> str | None:
    """The socket of the user's own master connection. `ssh` is the command up to and with the host."""
    found = re.search(r"^controlpath (.+)$", run_command([ssh[0], "-G", *ssh[1:]]).stdout, re.MULTILINE)
    return found[1] if found and run_command([ssh[0], "-O", "check", *ssh[1:]], timeout=10).ok else None
