"""The files and images that a host has: which are checked, which are unused, and their removal."""

from __future__ import annotations

import collections
import platform
import posixpath
import re
import urllib.parse
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

from ..._host.digests import file_sha256
from ..._host.host import Host
from ..._host.problem import Problem
from ..._host.stages import Context
from .. import checksums, layout
from . import launch, runtime
from .contract import Holdings, Unused
from .files import is_ours
from .hub import SHA1, Address
from .images import Register, remove_other_tags


def observe(host: Host) -> Holdings:
    """It reads no model, and asks the runtime only if we have tags."""
    name, ours = runtime.find(host), Register.load().tags
    tags = runtime.Runtime(host, name).tags() if name and ours else []
    stamps = ((record, checksums.stamp(Path(record.path))) for record in checksums.records())
    return Holdings(
        files={record.path: stamp for record, stamp in stamps if stamp and stamp == record.stamp},
        images=sorted(ours.keys() & set(tags)),
        runtime=name,
        architecture=platform.machine(),
    )


def unused(host: Host, files: Collection[str | Path], images: Collection[str]) -> list[Unused]:
    """What `prune` would free. It needs no root."""
    sizes: dict[str, int] = collections.defaultdict(int)
    for file in _unused_files(files):
        if not file.is_symlink():
            status = file.stat()
            # An unfinished file has holes.
            sizes[_known_as(file)] += min(status.st_size, status.st_blocks * 512)
    for name, tag in Register.load().tags.items():
        if tag.is_fetched and name not in images:
            sizes[f"image {', '.join(tag.references) or name}"] += tag.bytes
    return [Unused(name, size) for name, size in sorted(sizes.items())]


def prune(context: Context, files: Collection[str | Path], images: Collection[str]) -> None:
    """Of a hub's cache, only our links go. The user's own files are only forgotten."""
    changes, in_use = context.changes, set(map(Path, files))
    if not changes.check_mode:
        launch.stop(context.host)
    remove_other_tags(context, images)
    for file in _unused_files(files):
        changes.remove(file)
    for record in checksums.records():
        if Path(record.path) not in in_use:
            checksums.forget(changes, Path(record.path))


def file_problems(paths: Iterable[str | Path]) -> Iterator[Problem]:
    """It reads them whole."""
    for file in map(Path, paths):
        record = checksums.load(file)
        if not record:
            yield Problem(f"{file} has no checksums yet, so the weights may be damaged.", "Run site.yml.")
        elif not file.exists():
            yield Problem(f"{file} is gone.", "Run site.yml.")
        elif file_sha256(file) != record.sha256:
            remedy = "Unless you meant that, restore it and restart the model. Then run site.yml."
            if is_ours(file):
                remedy = "Delete it, then run site.yml."
            yield Problem(f"{file} is damaged, or was changed: its checksum differs.", remedy)


def _unused_files(files: Collection[str | Path]) -> list[Path]:
    in_use = set(map(str, files))
    # What has arrived of a file in use is in use too.
    return sorted(
        file
        for file in layout.MODELS.glob("*")
        if re.sub(r"(\.part|\.pieces)+$", "", str(file)) not in in_use
    )


def _known_as(file: Path) -> str:
    record = checksums.load(file)
    if not record:
        return "unfinished downloads"
    if not record.source:
        return str(file)
    if "://" in record.source and (address := Address.of(record.source)):
        name, revision = map(urllib.parse.unquote, (address.file, address.revision))
        what = f"{address.repository}/{name}" if file.suffix == ".gguf" else address.repository
        return f"{what} at {revision[:7] if re.fullmatch(SHA1, revision) else revision}"
    return f"a copy of {record.source if file.suffix == '.gguf' else posixpath.dirname(record.source)}"
