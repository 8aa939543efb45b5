"""One file of a model, and where it comes from."""

from __future__ import annotations

from dataclasses import dataclass, fields
from typing import Any

from ..._host.messages import Message


@dataclass(frozen=True)
class Shard(Message):
    """With neither `url` nor `origin`, it is the user's own, and its host uses it in place."""

    # On the host that reads its source.
    path: str
    size: int
    url: str | None = None
    # Its path on the controller.
    origin: str | None = None
    # What our copy must have, if that is known. For a small file, a hub gives only its Git object's name.
    sha256: str | None = None
    git_sha1: str | None = None
    # Of the user's own file: the host that has it, and its `checksums.stamp` when it was read.
    owner: str | None = None
    stamp: str | None = None
    is_gguf: bool = True

    @property
    def is_users_own(self) -> bool:
        return not (self.url or self.origin)

    def as_stored(self) -> dict[str, Any]:
        stored = {
            one.name: value for one in fields(self) if (value := getattr(self, one.name)) != one.default
        }
        return {**stored, "sha256": self.sha256} if self.url else stored
