"""Packing module_utils code to run on a host without Ansible."""

from __future__ import annotations

import ast
import importlib.util
import inspect
import io
import sys
import zipfile
from pathlib import PurePosixPath
from types import ModuleType


def build(entry: ModuleType) -> bytes:
    """A zipapp that calls `entry.main()`. The same sources give the same bytes."""
    sources = {"__main__.py": f"from {_name(entry)} import main\n\nmain()\n"}
    for module in _with_imports(entry):
        path = PurePosixPath(*_name(module).split(".")).with_suffix(".py")
        sources[str(path)] = inspect.getsource(module)
        sources.update({f"{package}/__init__.py": "" for package in path.parents if package.name})
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as packed:
        for name, source in sorted(sources.items()):
            packed.writestr(zipfile.ZipInfo(name), source)
    return archive.getvalue()


def _with_imports(entry: ModuleType) -> list[ModuleType]:
    """A module, and all that it reaches by relative imports."""
    found = [entry]
    for module in found:
        for node in ast.parse(inspect.getsource(module)).body:
            if isinstance(node, ast.ImportFrom) and node.level:
                base = importlib.util.resolve_name("." * node.level + (node.module or ""), module.__package__)
                for name in (base, *(f"{base}.{alias.name}" for alias in node.names)):
                    imported = sys.modules.get(name)
                    if imported and not hasattr(imported, "__path__") and imported not in found:
                        found.append(imported)
    return found


def _name(module: ModuleType) -> str:
    return "meshfleet." + module.__name__.partition(".module_utils.")[2]
