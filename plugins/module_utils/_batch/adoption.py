"""Taking over a run folder that ringdown_pipe made."""

from __future__ import annotations

import configparser
import posixpath
import struct
from pathlib import Path
from typing import Any

from .._host.host import read_text
from . import ringdown_ini
from .folder import SUBMIT_SCRIPT, TASK_FILE, RunFolder
from .recipe import Recipe

CONFIG, RESULT = "config.ini", "result.nc"
TOP_FILES = (CONFIG, "pipe.sh", "start_times.txt", TASK_FILE, SUBMIT_SCRIPT)
HDF5 = b"\x89HDF\r\n\x1a\n"
# Where each version of HDF5's superblock says how long the file is.
LENGTH_AT = {0: 40, 1: 44, 2: 28, 3: 28}


def is_adoptable(path: Path) -> bool:
    return (path / CONFIG).is_file() and (path / "engine").is_dir()


def keep_top_files(folder: RunFolder) -> None:
    """Ours take their names. The copies appear all at once, since their folder marks the adoption."""
    scratch = folder.own / "adopting"
    scratch.mkdir(exist_ok=True)
    for name in TOP_FILES:
        if (folder.path / name).is_file():
            (scratch / name).write_bytes((folder.path / name).read_bytes())
    scratch.rename(folder.adopted)


def has_result(point: Path) -> bool:
    """The old tool kept no exit codes, so the file itself must show whether it was cut short."""
    result = point / RESULT
    if not result.is_file():
        return False
    with result.open("rb") as file:
        head = file.read(64)
    if not head.startswith(HDF5):
        return not HDF5.startswith(head)
    if len(head) < 64 or head[8] not in LENGTH_AT:
        return False
    still_open = head[11 if head[8] >= 2 else 20] & 1
    return not still_open and struct.unpack_from("<Q", head, LENGTH_AT[head[8]])[0] <= result.stat().st_size


def differences(point: Path, recipe: Recipe) -> list[str]:
    """The settings in which an old result's config is not ours. Its data may have been in another folder."""
    try:
        old, new = _settings(read_text(point / CONFIG)), _settings(recipe.files[CONFIG])
    except configparser.Error:
        return [CONFIG]
    return [key for key in sorted({*old, *new}) if old.get(key) != new.get(key)]


def _settings(text: str) -> dict[str, Any]:
    return {
        f"[{section}] {key}": _comparable(key, ringdown_ini.value_of(written))
        for section, values in ringdown_ini.resolved(ringdown_ini.load(text)).items()
        for key, written in values.items()
        if section != "pipe" and key != "outpath"
    }


def _comparable(key: str, value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _comparable(key, one) for name, one in value.items()}
    if isinstance(value, str):
        return posixpath.basename(value) if ringdown_ini.is_data_path(key) else value.split()
    return [value]
