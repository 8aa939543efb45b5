"""Waiting until a service can stop without ending anyone's work."""

from __future__ import annotations

from collections.abc import Callable

from .host import wait_for
from .problem import Problem


def wait(obstacle: Callable[[], str | None], *, service: str, role: str, timeout: float) -> None:
    """`obstacle` says in a sentence what is still running, or returns None once nothing is."""
    found = None

    def is_idle() -> bool:
        nonlocal found
        found = obstacle()
        return found is None

    if not wait_for(is_idle, timeout, 0.5):
        raise Problem(
            f"{service} has to stop, and waited {timeout:g} s. {found}",
            f"Run this again when the work has ended, or end it with -e {role}_interrupt_work=true.",
        )
