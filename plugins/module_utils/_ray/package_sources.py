"""Where the pip and uv that Ray runs for a runtime_env find packages.

The variables may hold passwords. They are kept in a file that only those two programs load, and not in the
node's environment, which every task inherits. So they also change without a restart.
"""

from __future__ import annotations

import os
import shutil
from dataclasses import dataclass, replace
from pathlib import Path

from .._host import accounts, stored
from .._host.access import Access
from .._host.changes import Changes
from .._host.host import Host
from .._host.uv import Sources
from . import account
from .contract import Setup
from .layout import VERSION, Layout


@dataclass(frozen=True)
class PackageSources:
    host: Host
    changes: Changes
    layout: Layout

    def converge(self, sources: Sources, setup: Setup, first_index: str | None) -> None:
        folder = self.layout.sources_file.parent
        self.changes.directory(folder, self._access(0o750))
        sources = replace(sources, wheelhouse=self._readable(sources.wheelhouse, folder / "wheelhouse"))
        if sources.wheelhouse and setup.wheelhouse_only:
            # A job that names an index of its own still gets it.
            self.changes.directory(self.layout.empty_index)
            sources = replace(sources, index_url=self.layout.empty_index.as_uri())
        variables = {"UV_INDEX": first_index, "PIP_EXTRA_INDEX_URL": first_index} if first_index else {}
        document = stored.dump({"variables": variables | sources.variables()}, version=VERSION)
        self.changes.file(self.layout.sources_file, document.encode(), self._access(0o640))

    def _readable(self, wheelhouse: str | None, copy: Path) -> str | None:
        """A wheelhouse that is closed to the service user, as most home folders are, is copied."""
        if not wheelhouse or "://" in wheelhouse or self._service_reads(Path(wheelhouse).expanduser()):
            self.changes.remove(copy)
            return wheelhouse
        self._copy_wheels(Path(wheelhouse).expanduser(), copy)
        return str(copy)

    def _service_reads(self, folder: Path) -> bool:
        if self.layout.home:
            return True
        # In check mode the user may not exist yet.
        user = accounts.ids(account.USER)
        closed = self.host.run(["find", "-L", folder, "-maxdepth", "1", "!", "-readable"], user=user)
        return closed.ok and not closed.stdout

    def _copy_wheels(self, source: Path, copy: Path) -> None:
        self.changes.directory(copy)
        wanted, found = _wheels(source), _wheels(copy)
        for name in sorted(found.keys() - wanted.keys()):
            self.changes.remove(copy / name)
        for name, (_, modified) in wanted.items():
            if found.get(name) != wanted[name] and self.changes.note(copy / name, "", "copied"):
                shutil.copyfile(source / name, copy / name)
                (copy / name).chmod(0o644)
                # Last, so that a copy that was cut short is made again.
                os.utime(copy / name, (modified, modified))

    def _access(self, mode: int) -> Access:
        if self.layout.home:
            return Access(mode & 0o700)
        return Access(mode, 0, accounts.group_id(account.USER))


def _wheels(folder: Path) -> dict[str, tuple[int, int]]:
    """Each wheel's size and time of change. Other files in the folder may be private."""
    found = {path.name: path.stat() for path in sorted(folder.glob("*.whl")) if path.is_file()}
    return {name: (status.st_size, int(status.st_mtime)) for name, status in found.items()}
