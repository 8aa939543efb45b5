"""Packing module_utils code to run on a host without Ansible."""

from __future__ import annotations

import importlib.util
import io
import re
import zipfile
from collections.abc import Iterable, Iterator
from importlib.machinery import ModuleSpec
from pathlib import PurePosixPath
from types import ModuleType
from typing import Any

# As ruff formats it, also in a function. Parsing each whole module would take a tenth of a second a run.
RELATIVE_IMPORT = re.compile(r"^ *from (\.[\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)


def build(entry: ModuleType, more: Iterable[str] = ()) -> bytes:
    """A zipapp that calls `entry.main()`. The same sources give the same bytes.

    `more` names the modules that it imports only by a computed name.
    """
    sources = {"__main__.py": f"from {_name(entry.__name__)} import main\n\nmain()\n"}
    for module, text in _with_imports([entry.__name__, *more]):
        path = PurePosixPath(*_name(module).split(".")).with_suffix(".py")
        sources[str(path)] = text
        sources.update({f"{package}/__init__.py": "" for package in path.parents if package.name})
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as packed:
        for name, text in sorted(sources.items()):
            packed.writestr(zipfile.ZipInfo(name), text)
    return archive.getvalue()


def source(module: ModuleType) -> str:
    return _text(module.__loader__, module.__name__)


def _text(loader: Any, name: str) -> str:
    found = loader.get_source(name)
    # Ansible's loader on the controller gives bytes.
    return found.decode() if isinstance(found, bytes) else str(found)


def _with_imports(names: list[str]) -> Iterator[tuple[str, str]]:
    """The name and source of these modules, and of all that they reach by relative imports."""
    found = [_spec(name) for name in names]
    seen = set(names)
    for module in found:
        text = _text(module.loader, module.name)
        yield module.name, text
        for origin, imported in RELATIVE_IMPORT.findall(text):
            for name in _modules(importlib.util.resolve_name(origin, module.parent), imported):
                if name not in seen:
                    seen.add(name)
                    found.append(_spec(name))


def _modules(origin: str, imported: str) -> list[str]:
    """Our packages hold nothing but modules."""
    if _spec(origin).submodule_search_locations is None:
        return [origin]
    return [f"{origin}.{word}" for word in re.findall(r"\w+", re.sub(r" as \w+|#.*", "", imported))]


def _spec(name: str) -> ModuleSpec:
    if spec := importlib.util.find_spec(name):
        return spec
    raise ModuleNotFoundError(name)


def _name(module: str) -> str:
    return "meshfleet." + module.partition(".module_utils.")[2]
