"""The command `meshfleet` as one file. It is built on the controller, so that no module carries its code."""

from __future__ import annotations

import functools
from collections.abc import Sequence

from ..module_utils._command import main
from ..module_utils._command.header import header
from ..module_utils._host import zipapp


def executable(python: Sequence[str]) -> bytes:
    """`python` is the command that starts a Python of 3.9 or later on the host."""
    return header(python) + _archive()


@functools.cache
def _archive() -> bytes:
    return zipapp.build(main, [f"{main.__package__}.{verb}" for verb in main.VERBS])
