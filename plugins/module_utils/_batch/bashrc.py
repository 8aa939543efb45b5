"""Why a `setup` line can work at a prompt and fail in a job."""

from __future__ import annotations

import re
from pathlib import Path

from .._host.host import read_text

# Debian's form, and the usual one-line ones.
EARLY_RETURN = r"case \$- in[^#]*?\breturn\b|(?:\$PS1|\$-).*\breturn\b"
MISSING_TOOL = r"([\w.-]+): command not found|\b(conda|mamba|micromamba) (?:shell )?init\b"


def remedy(complaint: str) -> str | None:
    """Installers add their lines to the end of .bashrc, which only an interactive shell reaches."""
    missing = re.search(MISSING_TOOL, complaint)
    tool = missing and (missing[1] or missing[2])
    below = "".join(re.split(EARLY_RETURN, read_text(Path.home() / ".bashrc"), maxsplit=1)[1:])
    if not tool or tool not in below:
        return None
    script = re.search(rf"(?:\.|source) +(\S*{re.escape(tool)}\S*\.sh\"?)", below)
    lines = f"`source {script[1]}`" if script else "those lines"
    return (
        f"~/.bashrc sets {tool} up below the line where it returns for a shell without a prompt, "
        f"so {tool} works only when you type. Begin `setup` with {lines}."
    )
