"""The user that runs Ray, and who else may use the cluster."""

from __future__ import annotations

from .._host.accounts import ids, login_user
from .._host.problem import Problem
from . import published

USER = published.USER


def reader_ids(users: list[str]) -> tuple[int, ...]:
    """The login user comes first."""
    found = {name: ids(name) for name in [login_user(), *users]}
    if unknown := [name for name, entry in found.items() if not entry]:
        raise Problem(
            f"ray_users names {unknown}, who have no account here.", "Correct ray_users for this host."
        )
    return tuple(sorted({entry[0] for entry in found.values() if entry and entry[0] != 0}))
