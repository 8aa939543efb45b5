"""The lines of shell before the command's zipapp, which choose its Python and mark it as ours."""

from __future__ import annotations

import shlex
from collections.abc import Sequence

MARK = b"#!/bin/sh\n# The command meshfleet. Managed by meshfleet.compute. Edits may be overwritten.\n"


def header(python: Sequence[str]) -> bytes:
    # Without the user's PYTHONPATH and packages, which could only break it or slow it down.
    return MARK + f'exec {shlex.join(python)} -I -S "$0" "$@"\n'.encode()
