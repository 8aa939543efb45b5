"""The data that a ringdown config names. Its relative paths must hold in each run's own folder."""

from __future__ import annotations

import posixpath
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ...module_utils._batch.ringdown_ini import Sections, is_data_path, value_of
from ...module_utils._host.problem import Problem
from .site import Site, Source
from .start_times import effective


@dataclass
class Data:
    # Sent from the controller, to appear under the same relative names.
    files: dict[str, Source] = field(default_factory=dict)
    # On the host.
    needs: list[str] = field(default_factory=list)


def place(sections: Sections, config: Source, site: Site, data_dir: str | None) -> Data:
    """Find each path's files, and make the paths to those on the host absolute."""
    data = Data()
    for section, values in sections.items():
        detectors = _detectors(sections, "data") or _detectors(sections, section)
        for key in filter(is_data_path, values):
            written = effective(sections, section, key) or ""
            value = value_of(written)
            if isinstance(value, dict):
                placed = {
                    detector: _place(path, [str(detector)], config, site, data_dir, data)
                    for detector, path in value.items()
                }
            else:
                placed = _place(value, detectors, config, site, data_dir, data)
            if placed != value:
                values[key] = (str(placed) if value == written else repr(placed)).replace("%", "%%")
    return data


def _place(
    path: Any, detectors: list[str], config: Source, site: Site, data_dir: str | None, data: Data
) -> Any:
    if not isinstance(path, str) or not path or "://" in path:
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


def _detectors(sections: Sections, section: str) -> list[str]:
    """Those listed, or else the keys of a path that is a dictionary."""
    listed = value_of(effective(sections, section, "ifos") or "")
    words = listed if isinstance(listed, (list, tuple)) else str(listed or "").split(",")
    named = [name for word in words if (name := str(word).strip(" \n[]()'\""))]
    paths = value_of(effective(sections, section, "path") or "")
    return named or (list(map(str, paths)) if isinstance(paths, dict) else [])
