"""The accounts that may use the share on this host."""

from __future__ import annotations

from .._host import accounts
from .._host.problem import Problem
from .._ray import published as ray
from .contract import Setup


def names(setup: Setup) -> list[str]:
    """The login user comes first."""
    people = list(dict.fromkeys([accounts.login_user(), *setup.users]))
    if unknown := [name for name in people if not accounts.ids(name)]:
        raise Problem(
            f"ray_users or storage_users names {unknown}, who have no account here.",
            "Correct that list for this host.",
        )
    return [*people, ray.USER] if has_ray() else people


def user_ids(setup: Setup) -> tuple[int, ...]:
    """Without root's."""
    return tuple(sorted({uid for name in names(setup) if (uid := accounts.user_id(name))}))


def has_ray() -> bool:
    return accounts.ids(ray.USER) is not None
