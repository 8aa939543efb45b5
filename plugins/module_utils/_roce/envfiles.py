"""A host's environment as files. Docker takes quotes literally and a shell needs them, so there are two."""

from __future__ import annotations

import shlex
from collections.abc import Mapping

from .._host.changes import MANAGED


def for_docker_and_systemd(variables: Mapping[str, str]) -> str:
    return f"# {MANAGED}\n" + "".join(f"{name}={value}\n" for name, value in sorted(variables.items()))


def for_shell(variables: Mapping[str, str]) -> str:
    lines = (f"export {name}={shlex.quote(value)}\n" for name, value in sorted(variables.items()))
    return f"# {MANAGED}\n" + "".join(lines)
