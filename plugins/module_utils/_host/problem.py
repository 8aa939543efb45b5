"""The one error that host code raises for users to read."""

from __future__ import annotations


class Problem(Exception):
    """Something that the user can put right. Ansible adds the host's name."""

    def __init__(self, cause: str, remedy: str) -> None:
        super().__init__(f"{cause}\nRemedy: {remedy}")
        self.cause = cause
        self.remedy = remedy

    def as_dict(self) -> dict[str, str]:
        return {"cause": self.cause, "remedy": self.remedy}
