"""The command `meshfleet` for one user, without root.

Each host has its own copy beside its record, since hosts that share a home may have unlike Pythons.
A launcher in ~/.local/bin chooses among them.
"""

from __future__ import annotations

import contextlib
import hashlib
import os
import shlex
import shutil
from pathlib import Path

from .._command.header import MARK
from .._host import user_state
from .._host.access import Access
from .._host.changes import Changes, holds
from .._host.stored import write_atomically

NAME = "meshfleet"


def is_current(checksum: str) -> bool:
    """Also where it cannot be installed, which is no reason to send it with every run."""
    file = _own_copy()
    if not _is_writable(file.parent):
        return True
    has_copy = file.is_file() and hashlib.sha256(file.read_bytes()).hexdigest() == checksum
    return has_copy and (not _may_write_launcher() or holds(_launcher(), _launcher_text()))


def install(changes: Changes, content: bytes) -> str:
    """Return where the user finds it, if that is news."""
    file, launcher = _own_copy(), _launcher()
    wanted = {file: content, **({launcher: _launcher_text()} if _may_write_launcher() else {})}
    is_new = not all(path.exists() for path in wanted)
    for path, text in wanted.items():
        if not holds(path, text) and changes.note(path, "", "the command meshfleet"):
            path.parent.mkdir(mode=0o700 if path == file else 0o777, parents=True, exist_ok=True)
            write_atomically(path, text, Access(0o700))
    if not is_new:
        return ""
    return str(launcher if launcher in wanted else file)


def remove(changes: Changes) -> None:
    file = _own_copy()
    are_others_left = any(other != file for other in file.parents[1].glob(f"*/{NAME}"))
    for path in [file] if are_others_left else [_launcher(), file]:
        if _is_ours(path) and changes.note(path, "present", "absent"):
            path.unlink(missing_ok=True)


def _own_copy() -> Path:
    return user_state.folder() / NAME


def _launcher() -> Path:
    return Path.home() / ".local/bin" / NAME


def _launcher_text() -> bytes:
    """It names the record, since a login shell may have another XDG_STATE_HOME than Ansible's."""
    records, variable = shlex.quote(str(_own_copy().parents[1])), user_state.VARIABLE
    lines = [
        f'export {variable}="${{{variable}:-$(printf %s/ {records}; uname -n)}}"',
        f'for copy in "${variable}/{NAME}" {records}/*/{NAME}; do',
        '  [ -f "$copy" ] && exec /bin/sh "$copy" "$@"',
        "done",
        'echo "meshfleet has been removed. batch.yml installs it again." >&2',
        "exit 1",
    ]
    return MARK + "".join(f"{line}\n" for line in lines).encode()


def _may_write_launcher() -> bool:
    """It neither replaces nor hides another program of that name, such as the controller's own."""
    launcher = _launcher()
    if os.path.lexists(launcher):
        return _is_ours(launcher) and _is_writable(launcher.parent)
    other = shutil.which(NAME)
    return _is_writable(launcher.parent) and (not other or _is_ours(Path(other).resolve()))


def _is_ours(path: Path) -> bool:
    with contextlib.suppress(OSError):
        if path.is_file() and not path.is_symlink():
            with path.open("rb") as file:
                return file.read(len(MARK)) == MARK
    return False


def _is_writable(folder: Path) -> bool:
    nearest = next(path for path in (folder, *folder.parents) if os.path.lexists(path))
    return nearest.is_dir() and os.access(nearest, os.W_OK | os.X_OK)
