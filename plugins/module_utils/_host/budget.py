"""The host's one budget: which subject has how much of its memory, and which of its GPUs and ports."""

from __future__ import annotations

from dataclasses import asdict, dataclass, field
from pathlib import Path

from . import stored
from .changes import Changes
from .messages import Message

VERSION = 1


@dataclass(frozen=True)
class Claim(Message):
    memory_bytes: int = 0
    # The part of it that the service takes only later, so that the host still shows it as available.
    reserved_bytes: int = 0
    gpus: int = 0
    # TCP ports, and ranges such as 20400-20480.
    ports: list[str] = field(default_factory=list)


def read(changes: Changes) -> dict[str, Claim]:
    """Each subject's claim."""
    return {name: Claim(**claim) for name, claim in stored.load(_file(changes), version=VERSION).items()}


def claim(changes: Changes, subject: str, wanted: Claim) -> None:
    _write(changes, {**read(changes), subject: wanted})


def release(changes: Changes, subject: str) -> None:
    _write(changes, {name: claim for name, claim in read(changes).items() if name != subject})


def has_changed(changes: Changes) -> bool:
    return any(diff["after_header"] == str(_file(changes)) for diff in changes.diffs)


def _write(changes: Changes, claims: dict[str, Claim]) -> None:
    if claims:
        document = {name: asdict(claim) for name, claim in claims.items()}
        changes.file(_file(changes), stored.dump(document, version=VERSION))
    else:
        changes.remove(_file(changes))


def _file(changes: Changes) -> Path:
    return changes.state / "budget.json"
