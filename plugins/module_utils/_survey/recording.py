"""A `Host` that records the commands that it runs, and the files that are looked at through it."""

from __future__ import annotations

import contextlib
import os
import re
import stat
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path, PosixPath
from typing import Any

from .._host.host import Completed, Host
from . import secrets
from .contract import Command, Record

# Anything else is a user's.
SYSTEM_FOLDERS = "/sys /proc /dev /etc /run /usr /lib /bin /sbin /opt/meshfleet /var/lib/meshfleet".split()
OPEN_FILE = re.compile(r"/proc/\w+/fd/\d+")
MOST_BYTES = 1 << 20


class Recorder:
    def __init__(self, real: Host, homes: Iterable[str] = ()) -> None:
        self._real, self._root = real, os.path.realpath(real.root).rstrip("/")
        self._allowed = tuple(f"{folder}/" for folder in (*SYSTEM_FOLDERS, *homes))
        self._commands: list[Command] = []
        self._seen: set[str] = set()
        self._texts: dict[str, str | None] = {}
        self.host = Host(self._run, _watched(self)(self._root or "/"))

    def record(self) -> Record:
        record = Record(list(self._commands))
        folders: set[str] = set()
        for path in sorted(self._seen):
            # Files come and go, and some folders are closed.
            with contextlib.suppress(OSError):
                self._describe(Path(path), record, folders)
        record.folders.extend(sorted(folders))
        return record

    def note(self, path: Path) -> None:
        self._seen.add(str(path))

    def note_content(self, path: Path) -> None:
        file = Path(os.path.realpath(str(path)))
        with contextlib.suppress(OSError):
            if (name := self._name(file)) and file.is_file():
                with file.open("rb") as opened:
                    content = opened.read(MOST_BYTES + 1)
                if len(content) <= MOST_BYTES and b"\0" not in content:
                    is_private = not file.stat().st_mode & stat.S_IROTH
                    self._texts[name] = secrets.shareable(name, content.decode(errors="replace"), is_private)

    def _run(self, argv: Sequence[str | Path], **options: Any) -> Completed:
        """Its environment and input are left out: that is how secrets reach a command."""
        done = self._real.run(argv, **options)
        command = Command(
            list(map(str, argv)), done.status, done.stdout[:MOST_BYTES], done.stderr[:MOST_BYTES]
        )
        if command not in self._commands[-8:]:
            self._commands.append(command)
        return done

    def _describe(self, path: Path, record: Record, folders: set[str]) -> None:
        if OPEN_FILE.fullmatch(name := self._name(path)):
            # The others would show users' file names.
            if (target := str(path.readlink())).startswith("/dev/"):
                record.links[name] = target
            return
        for part in (*path.parents, path):
            if part.is_symlink():
                link, target = self._name(part.parent.resolve() / part.name), self._name(part.resolve())
                if link and target and link != target:
                    record.links[link] = target
        if name := self._name(path.resolve()):
            if path.is_dir():
                folders.add(name)
            elif path.exists():
                record.files[name] = self._texts.get(name)

    def _name(self, path: Path) -> str:
        """As the host knows it, or nothing if it is not to be recorded."""
        # Each call is another process, and a recorded host has the files of all.
        name = re.sub(rf"^/proc/{os.getpid()}\b", "/proc/self", str(path).removeprefix(self._root))
        is_allowed = f"{name}/".startswith(self._allowed) and not name.endswith("/cmdline")
        return name if is_allowed else ""


def _watched(recorder: Recorder) -> type[Path]:
    """Paths that are made from one of these are of its class too."""

    class Watched(PosixPath):
        def __fspath__(self) -> str:
            # Nearly every system call gets its path from here.
            recorder.note(self)
            return str(self)

        def open(self, mode: str = "r", *arguments: Any, **options: Any) -> Any:
            if "r" in mode:
                recorder.note_content(self)
            return super().open(mode, *arguments, **options)

        def resolve(self, strict: bool = False) -> Any:
            recorder.note(self)
            return super().resolve(strict)

        def glob(self, *arguments: Any, **options: Any) -> Any:
            return noted(super().glob(*arguments, **options))

        def iterdir(self) -> Any:
            return noted(super().iterdir())

    def noted(paths: Iterable[Path]) -> Iterator[Path]:
        for path in paths:
            recorder.note(path)
            yield path

    return Watched
