"""Making changes, or in check mode only noting them. Nothing is touched unless the ledger says it is ours."""

from __future__ import annotations

import functools
import os
import shutil
from pathlib import Path

from .access import Access
from .ledger import SYSTEM_STATE, Ledger
from .problem import Problem
from .stored import write_atomically

MANAGED = "Managed by meshfleet.compute. Edits may be overwritten."


def holds(path: Path, content: str | bytes) -> bool:
    return _content_of(path) == (content.encode() if isinstance(content, str) else content)


def _content_of(path: Path) -> bytes | None:
    return path.read_bytes() if path.is_file() and not path.is_symlink() else None


class Changes:
    def __init__(self, *, check_mode: bool, state: Path = SYSTEM_STATE, owns_state: bool = False) -> None:
        """`state` is the ledger's folder. With `owns_state`, we may change all that is in that folder."""
        self.check_mode = check_mode
        self.state = state
        self.diffs: list[dict[str, str]] = []
        self._given = [str(state)] if owns_state else []

    @functools.cached_property
    def ledger(self) -> Ledger:
        """Read at first use, which is after the host's lock is taken."""
        return Ledger(self.state, read_only=self.check_mode)

    def note(self, subject: object, before: object, after: object) -> bool:
        """Report one change, and return whether to make it."""
        sides = {"before": str(before), "after": str(after)}
        self.diffs.append(
            {
                **{f"{side}_header": str(subject) for side in sides},
                **{side: text.rstrip("\n") + "\n" if text else "" for side, text in sides.items()},
            }
        )
        return not self.check_mode

    def owns(self, path: Path) -> bool:
        return any(path.is_relative_to(ours) for ours in (*self._given, *self.ledger.names("path")))

    def claim(self, path: Path) -> None:
        """Make a path, and all below it, ours to write and remove."""
        if not self.owns(path):
            if os.path.lexists(path):
                raise Problem(
                    f"{path} exists, and meshfleet did not make it.", "Move it away, then run this again."
                )
            self.ledger.record("path", str(path))
            for parent in path.parents:
                if not parent.exists() and not self.state.is_relative_to(parent):
                    self.ledger.record("parent", str(parent))
        if not self.check_mode:
            path.parent.mkdir(parents=True, exist_ok=True)

    def file(self, path: Path, content: str | bytes, access: Access | None = None) -> bool:
        """Return whether the content changed. Bytes, unlike text, stay out of the diff: for secrets."""
        access = access or Access(0o644)
        self.claim(path)
        if holds(path, content):
            self._permit(path, access)
            return False
        if isinstance(content, str):
            before, after = (_content_of(path) or b"").decode(errors="replace"), content
            content = content.encode()
        else:
            before, after = "(old content, not shown)" if path.exists() else "", "(new content, not shown)"
        if self.note(path, before, after):
            write_atomically(path, content, access)
        return True

    def directory(self, path: Path, access: Access | None = None) -> None:
        access = access or Access(0o755)
        self.claim(path)
        if path.is_dir():
            self._permit(path, access)
        elif self.note(path, "", f"folder, {access}"):
            path.mkdir(mode=0o700)
            access.apply(path)

    def remove(self, path: Path) -> bool:
        """Remove a path if it is ours, with the folders that we made for it once they are empty."""
        if not self.owns(path):
            return False
        existed = os.path.lexists(path)
        if existed and self.note(path, "present", "absent"):
            if path.is_dir() and not path.is_symlink():
                shutil.rmtree(path)
            else:
                path.unlink()
        for parent in path.parents:
            if str(parent) in self.ledger.names("parent") and not self.check_mode:
                if parent.exists() and not any(parent.iterdir()):
                    parent.rmdir()
                if not parent.exists():
                    self.ledger.forget("parent", str(parent))
        self.ledger.forget("path", str(path))
        return existed

    def _permit(self, path: Path, access: Access) -> None:
        found = Access.of(path)
        if found != access and self.note(path, found, access):
            access.apply(path)
