"""Files on the controller that the inventory names."""

from __future__ import annotations

from pathlib import Path

from ...module_utils._host.problem import Problem


def find(path: str, inventory_folder: str | None, *, what: str, remedy: str) -> Path:
    """A relative path starts at the working folder, or else at the inventory's."""
    tried = [Path(folder, Path(path).expanduser()).absolute() for folder in (".", inventory_folder or ".")]
    if found := next((file for file in tried if file.exists()), None):
        return found
    raise Problem(f"{what} is given as {path}, and the controller has no {tried[0]}.", remedy)
