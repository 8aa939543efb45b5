"""What keeps an embedded node running."""

from __future__ import annotations

from .._host.access import Access
from .._host.changes import Changes
from .._host.detached import Detached
from .layout import STOP_SECONDS, Layout


def detached(layout: Layout) -> Detached:
    def prepare(changes: Changes) -> list[str]:
        environment = layout.stored_environment()
        changes.directory(layout.temp.parent, Access(0o700))
        link = layout.plain_path(environment)
        link.unlink(missing_ok=True)
        link.symlink_to(environment)
        return layout.run_command(environment, "serve")

    return Detached("embedded Ray node", layout.state / "node", prepare, STOP_SECONDS, layout.temp.parent)
