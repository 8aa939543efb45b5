"""Packing module_utils code to run on a host without Ansible."""

from __future__ import annotations

import importlib.util
import io
import re
import sys
import zipfile
from pathlib import PurePosixPath
from types import ModuleType

# At the top level, as ruff formats it. Parsing each whole module would take a tenth of a second a run.
RELATIVE_IMPORT = re.compile(r"^from (\.[\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)


def build(entry: ModuleType) -> bytes:
    """A zipapp that calls `entry.main()`. The same sources give the same bytes."""
    sources = {"__main__.py": f"from {_name(entry)} import main\n\nmain()\n"}
    for module in _with_imports(entry):
        path = PurePosixPath(*_name(module).split(".")).with_suffix(".py")
        sources[str(path)] = source(module)
        sources.update({f"{package}/__init__.py": "" for package in path.parents if package.name})
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as packed:
        for name, text in sorted(sources.items()):
            packed.writestr(zipfile.ZipInfo(name), text)
    return archive.getvalue()


def source(module: ModuleType) -> str:
    return str(module.__loader__.get_source(module.__name__))  # type: ignore[union-attr]


def _with_imports(entry: ModuleType) -> list[ModuleType]:
    """A module, and all that it reaches by relative imports."""
    found = [entry]
    for module in found:
        for origin, names in RELATIVE_IMPORT.findall(source(module)):
            base = importlib.util.resolve_name(origin, module.__package__)
            for name in (base, *(f"{base}.{word}" for word in re.findall(r"\w+", names))):
                imported = sys.modules.get(name)
                if imported and not hasattr(imported, "__path__") and imported not in found:
                    found.append(imported)
    return found


def _name(module: ModuleType) -> str:
    return "meshfleet." + module.__name__.partition(".module_utils.")[2]
