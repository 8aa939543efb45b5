"""The data that a ringdown config names. Its relative paths must hold in each run's own folder."""

from __future__ import annotations

import ast
import posixpath
from dataclasses import dataclass, field
from pathlib import Path

from ...module_utils._host.problem import Problem
from .site import Site, Source
from .start_times import Sections, effective


@dataclass
class Data:
    # Sent from the controller, to appear under the same relative names.
    files: dict[str, Source] = field(default_factory=dict)
    # On the host.
    needs: list[str] = field(default_factory=list)


def place(sections: Sections, config: Source, site: Site, data_dir: str | None) -> Data:
    """Find each path's files, and make the paths to those on the host absolute."""
    data, detectors = Data(), _detectors(sections)
    for section, values in sections.items():
        for key in (key for key in values if key == "path" or key.endswith("_path")):
            if written := effective(sections, section, key):
                paths = _by_detector(written)
                placed = {
                    detector: _place(
                        path, [detector] if detector else detectors, config, site, data_dir, data
                    )
                    for detector, path in paths.items()
                }
                if placed != paths:
                    values[key] = (placed[""] if "" in placed else repr(placed)).replace("%", "%%")
    return data


def _place(
    path: str, detectors: list[str], config: Source, site: Site, data_dir: str | None, data: Data
) -> str:
    if "://" in path:
        return path
    names = {path.replace("{ifo}", one).replace("{i}", one[:1]) for one in detectors} or {path}
    names = {name for name in names if "{" not in name}
    base = data_dir or posixpath.dirname(config.path)
    if not data_dir and not config.on_host and not path.startswith(("/", "~")):
        # The old tool was started in the config's folder, or in the current one.
        folders = [Path(base), site.search[0]]
        found = next((one for one in folders if names and all((one / name).exists() for name in names)), None)
        if site.is_local:
            base = str(found or base)
        elif found:
            data.files.update({_inside(name): Source(str(found / name), on_host=False) for name in names})
            return path
        else:
            base = site.home

    def absolute(name: str) -> str:
        return site.host_path(name if name.startswith("~") else posixpath.join(base, name), "A data path")

    data.needs += sorted(map(absolute, names))
    return absolute(path)


def _inside(name: str) -> str:
    if (plain := posixpath.normpath(name)).split("/")[0] in (".", ".."):
        remedy = "Put the data on the host, and set ringdown.data_dir to where the path starts from."
        raise Problem(f"The data path {name} leaves its folder, so it cannot be sent.", remedy)
    return plain


def _by_detector(written: str) -> dict[str, str]:
    """A path is one pattern for all detectors, or a dictionary."""
    try:
        value = ast.literal_eval(written)
    except (ValueError, SyntaxError, TypeError):
        return {"": written}
    return {str(key): str(path) for key, path in value.items()} if isinstance(value, dict) else {"": written}


def _detectors(sections: Sections) -> list[str]:
    listed = effective(sections, "data", "ifos") or ""
    named = [name for word in listed.split(",") if (name := word.strip(" \n[]()'\""))]
    return named or [name for name in _by_detector(effective(sections, "data", "path") or "") if name]
