"""The one error that host code raises for users to read."""

from __future__ import annotations

from dataclasses import dataclass

from .messages import Message


@dataclass(unsafe_hash=True)
class Problem(Message, Exception):
    """Something that the user can put right. Ansible adds the host's name. A reply may list some."""

    cause: str
    remedy: str

    def __str__(self) -> str:
        return f"{self.cause}\nRemedy: {self.remedy}"

    def __reduce__(self) -> tuple[type[Problem], tuple[str, str]]:
        # An exception is otherwise pickled by its positional arguments alone.
        return type(self), (self.cause, self.remedy)

    def as_dict(self) -> dict[str, str]:
        return {"cause": self.cause, "remedy": self.remedy}


def as_problem(error: Exception) -> Problem:
    if isinstance(error, Problem):
        return error
    if isinstance(error, PermissionError):
        return Problem(f"{error}.", "Run this as a user who may, or with become.")
    if isinstance(error, OSError):
        return Problem(f"{error}.", "Mend that on the host, and run this again.")
    # Left to Ansible, the reply would have no message.
    return Problem(f"Unexpected {type(error).__name__}: {error}.", "Please report this.")
