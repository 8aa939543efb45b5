"""The folder on the server that holds the files. It is never in the ledger, so nothing can remove it."""

from __future__ import annotations

import os
import shlex
import stat
from collections.abc import Iterator
from pathlib import Path

from .._host import accounts
from .._host.access import Access
from .._host.changes import Changes
from .._host.host import Host
from .._host.problem import Problem
from .._host.stages import Context
from . import layout
from .node import Export

# It tells a folder that we made, also after a teardown.
NOTE = "README.meshfleet"
NOTE_TEXT = f"meshfleet.compute keeps the fleet's shared files in {layout.FILES}, beside this note.\n"


def provide(context: Context, export: Export) -> tuple[int, int]:
    """Returns the ids of the files' owner. The user's own folder stays just as it is."""
    host, changes, folder = context.host, context.changes, context.host.path(export.folder)
    if not export.is_ours:
        return folder.stat().st_uid, folder.stat().st_gid
    accounts.create(host, changes, layout.USER, Path("/nonexistent"))
    owner, files = accounts.ids(layout.USER) or (0, 0), host.path(export.files)
    if files.is_dir():
        _permit(changes, folder, Access(0o710, gid=owner[1]))
        accounts.hand_over(host, changes, files, owner)
    elif changes.note(files, "", "folder"):
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        (folder / NOTE).write_text(NOTE_TEXT)
        Access(0o710, gid=owner[1]).apply(folder)
        files.mkdir()
        Access(0o755, *owner).apply(files)
    return owner


def release(context: Context, export: Export | None, path: str | None) -> None:
    """Our folder passes to the login user, and stays at `path` by way of a link. An empty one goes."""
    host, changes = context.host, context.changes
    if export and export.is_ours:
        folder, files = host.path(export.folder), host.path(export.files)
        if not files.is_dir():
            context.warnings.append(f"{export.files} is not there, so its files have kept their owner's id.")
        elif any(files.iterdir()) or {entry.name for entry in folder.iterdir()} != {NOTE, layout.FILES}:
            login = accounts.ids(accounts.login_user()) or (0, 0)
            accounts.hand_over(host, changes, files, login)
            _permit(changes, folder, Access(0o700, *login))
            if path and not changes.check_mode and not os.path.lexists(host.path(path)):
                host.path(path).parent.mkdir(parents=True, exist_ok=True)
                host.path(path).symlink_to(layout.own_files(path))
            context.warnings.append(f"Kept {export.files}, which holds your shared files.")
        elif changes.note(folder, "empty", "absent"):
            files.rmdir()
            (folder / NOTE).unlink()
            folder.rmdir()
    accounts.remove(host, changes, layout.USER)


def problems(host: Host, export: Export, *, was_served: bool) -> Iterator[Problem]:
    folder, quoted = host.path(export.folder), shlex.quote(export.folder)
    if was_served and not host.path(export.files).is_dir():
        yield Problem(
            f"{export.files} held the shared files, and is not there.",
            "Mount its disk. To begin again with an empty share, run teardown.yml --tags storage first.",
        )
    elif export.is_ours:
        if os.path.lexists(folder) and not (folder / NOTE).is_file():
            yield Problem(
                f"{export.folder} exists, and meshfleet did not make it.",
                "Move it away, or name it in storage_source to serve it as it is.",
            )
    elif not folder.is_dir():
        yield Problem(
            f"storage_source ({export.folder}) is not a folder here.",
            f"Make it: sudo install -d -m 700 -o {accounts.login_user()} {quoted}",
        )
    elif 0 in (folder.stat().st_uid, folder.stat().st_gid):
        yield Problem(
            f"storage_source ({export.folder}) belongs to root or its group, as whom every user would act.",
            "Give it to an ordinary account and group, or name a folder within it that has them.",
        )
    else:
        yield from open_to_others(host, export)


def open_to_others(host: Host, export: Export) -> Iterator[Problem]:
    if host.path(export.folder).stat().st_mode & stat.S_IXOTH:
        yield Problem(
            f"Every account on this host can enter {export.folder}, and could read the shared files.",
            f"Close it: sudo chmod o= {shlex.quote(export.folder)}",
        )


def _permit(changes: Changes, folder: Path, access: Access) -> None:
    if Access.of(folder) != access and changes.note(folder, Access.of(folder), access):
        access.apply(folder)
