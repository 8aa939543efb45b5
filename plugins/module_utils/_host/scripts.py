"""Making an environment's commands run the Python beside them, wherever the environment is copied to."""

from __future__ import annotations

import re
from pathlib import Path

from .access import Access
from .stored import write_atomically

# uv writes the second form for a path that is long or has a space.
FIXED_HEADER = re.compile(rb"#!/.*/bin/python[\d.]*\n|#!/bin/sh\n'''exec' '/.*\n' '''\n")
# Both a shell and Python can read this.
RELOCATABLE_HEADER = b"""#!/bin/sh
'''exec' "$(dirname -- "$(realpath -- "$0")")/python" "$0" "$@"
' '''
"""


def make_relocatable(programs: Path) -> None:
    """uv does this only for the packages that it installs after the environment has become relocatable."""
    for script in sorted(programs.iterdir()):
        if script.is_file() and not script.is_symlink():
            content = script.read_bytes()
            if header := FIXED_HEADER.match(content):
                write_atomically(script, RELOCATABLE_HEADER + content[header.end() :], Access.of(script))
