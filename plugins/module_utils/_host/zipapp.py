"""Packing module_utils code to run on a host without Ansible."""

from __future__ import annotations

import inspect
import io
import zipfile
from pathlib import PurePosixPath
from types import ModuleType


def build(entry: ModuleType, *imported: ModuleType) -> bytes:
    """A zipapp that calls `entry.main()`. The same sources give the same bytes."""
    sources = {"__main__.py": f"from {_name(entry)} import main\n\nmain()\n"}
    for module in (entry, *imported):
        path = PurePosixPath(*_name(module).split(".")).with_suffix(".py")
        sources[str(path)] = inspect.getsource(module)
        sources.update({f"{package}/__init__.py": "" for package in path.parents if package.name})
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as packed:
        for name, source in sorted(sources.items()):
            packed.writestr(zipfile.ZipInfo(name), source)
    return archive.getvalue()


def _name(module: ModuleType) -> str:
    return "meshfleet." + module.__name__.partition(".module_utils.")[2]
