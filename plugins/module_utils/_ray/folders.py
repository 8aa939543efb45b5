"""A node's state, work and temporary folders, and who owns them."""

from __future__ import annotations

import os
from dataclasses import replace

from .._host import accounts
from .._host.access import Access
from .._host.changes import Changes
from .._host.host import Host
from .._host.problem import Problem
from . import account
from .layout import Layout
from .published import CACHE

# With this file in its home, the head does not ask the cloud metadata addresses where it runs.
NO_CLOUD_FILE = "ray_bootstrap_config.yaml"
# What Ray, GPU libraries and batch jobs put in the service's home by themselves.
DISPOSABLE = (NO_CLOUD_FILE, ".ray", ".nv", CACHE)


def make(host: Host, changes: Changes, layout: Layout, private: Access) -> None:
    shared = replace(private, mode=0o700 if layout.home else 0o750)
    changes.directory(layout.state, shared)
    uid, gid = (private.uid, private.gid) if layout.home else accounts.ids(account.USER) or (0, 0)
    if layout.work.exists():
        accounts.hand_over(host, changes, layout.work, (uid, gid))
    _make_services_own(changes, layout, uid, gid)
    if layout.home and os.path.lexists(layout.temp.parent) and layout.temp.parent.lstat().st_uid != uid:
        raise Problem(f"{layout.temp.parent} belongs to another user.", "Choose another meshfleet_home.")


def restore() -> None:
    """Before each start of the system service, since users delete these to free space."""
    layout = Layout(None)
    changes = Changes(check_mode=False, state=layout.state, owns_state=True)
    _make_services_own(changes, layout, *accounts.ids(account.USER) or (0, 0))


def has_sockets(layout: Layout) -> bool:
    """A node that has lost them with its temporary folder stays up, but can start no task."""
    return any(layout.temp.glob("session_*/sockets/raylet*"))


def _make_services_own(changes: Changes, layout: Layout, uid: int, gid: int) -> None:
    changes.directory(layout.work, Access(0o755, uid, gid))
    changes.file(layout.work / NO_CLOUD_FILE, "{}\n")
    if not layout.home:
        # A user's driver writes its logs among the service's. The closed parent keeps others out.
        changes.directory(layout.temp, Access(0o777, uid, gid, shared_below=True))


def remove(host: Host, changes: Changes, layout: Layout) -> list[str]:
    """Returns a warning if tasks' files stay."""
    if not changes.owns(layout.state) or all(entry.name in DISPOSABLE for entry in layout.work.glob("*")):
        changes.remove(layout.state)
        return []
    for entry in [*layout.state.iterdir(), *(layout.work / name for name in DISPOSABLE)]:
        if entry != layout.work:
            changes.remove(entry)
    if not layout.home:
        accounts.hand_over(host, changes, layout.work, accounts.ids(accounts.login_user()) or (0, 0))
        changes.directory(layout.state, replace(Access.of(layout.state), gid=0))
    return [f"Kept {layout.work}, which holds files that your tasks wrote."]
