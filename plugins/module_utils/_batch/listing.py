"""What is in a job's `files`: each file and folder, with its mode and checksum."""

from __future__ import annotations

import os
import stat
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from pathlib import Path

from .._host.digests import file_sha256
from .._host.problem import Problem
from .contract import Listing
from .folder import FETCH_RECORD, OWN

MOST_BYTES, MOST_FILES = 1 << 30, 20_000
SKIPPED = ("__pycache__", ".git")
# A file or folder, by whatever path it is reached.
Identity = tuple[int, int]
# Its path in a point's folder, where it is, and its status.
Found = tuple[str, Path, os.stat_result]
# Whether to list what has been found.
Keeps = Callable[[str, Path, os.stat_result], bool]


def describe(
    name: str, source: str, configs: Mapping[str, str], left_out: Collection[str], keeps: Keeps | None = None
) -> Listing:
    """One file or folder, which a point has under `name`. `configs` are paths by their keys."""
    keys = {found: key for key, path in configs.items() for found in identities([path])}
    listing = Listing()
    try:
        skipped = identities(left_out)

        def is_listed(path: str, file: Path, status: os.stat_result) -> bool:
            return identity(status) not in skipped and (not keeps or keeps(path, file, status))

        found = _within_limits(name, source, is_listed)
        for path, file, status in _without_bare_parents(found, left_out):
            listing.modes[path] = status.st_mode & 0o777
            if stat.S_ISREG(status.st_mode):
                listing.checksums[path] = file_sha256(file)
                if identity(status) in keys:
                    listing.configs[path] = keys[identity(status)]
    except OSError as error:
        raise Problem(f"The input {source} cannot be read: {error}.", "Open it up, or move it out.") from None
    return listing


def origins(sources: Mapping[str, str], listing: Listing) -> Iterator[tuple[str, Path]]:
    """Each shared file that comes from these sources, and where it is."""
    for path in listing.shared_checksums:
        name = path
        while name and name not in sources:
            name = name.rpartition("/")[0]
        if name:
            yield path, Path(sources[name] + path[len(name) :])


def identity(status: os.stat_result) -> Identity:
    return status.st_dev, status.st_ino


def identities(paths: Iterable[str]) -> set[Identity]:
    return {identity(Path(path).stat()) for path in paths if os.path.exists(path)}  # noqa: PTH110 (never raises)


def _without_bare_parents(found: list[Found], left_out: Iterable[str]) -> list[Found]:
    """A folder that is made to hold results must not change the listing as it appears."""
    parents = identities({str(parent) for path in left_out for parent in Path(path).parents})
    listed: list[Found] = []
    for path, file, status in reversed(found):
        if identity(status) not in parents or (listed and listed[-1][0].startswith(f"{path}/")):
            listed.append((path, file, status))
    return listed[::-1]


def _within_limits(name: str, source: str, keeps: Keeps) -> list[Found]:
    found, size, count = [], 0, 0
    for path, file, status in _walk(name, Path(source), keeps):
        found.append((path, file, status))
        if stat.S_ISREG(status.st_mode):
            size, count = size + status.st_size, count + 1
        if size > MOST_BYTES or max(count, len(found) - count) > MOST_FILES:
            raise Problem(
                f"The input {source} has more than {MOST_BYTES >> 30} GiB or {MOST_FILES:,} files.",
                "Put large data on the host, and name it under `links`. In a project, `exclude` it.",
            )
    if not count:
        raise Problem(f"The input {source} is missing, or has no files.", "Correct its path.")
    return found


def _walk(path: str, file: Path, keeps: Keeps, above: tuple[Identity, ...] = ()) -> Iterator[Found]:
    """Links are followed, since their targets may not be where a point runs."""
    if not file.exists():
        return
    status = file.stat()
    if above and not keeps(path, file, status):
        return
    if stat.S_ISREG(status.st_mode):
        yield path, file, status
    if not stat.S_ISDIR(status.st_mode) or identity(status) in above:
        return
    names = sorted(child.name for child in file.iterdir())
    # Results inside an input would change that input with every run.
    if above and (file.name in SKIPPED or OWN in names or FETCH_RECORD in names):
        return
    yield path, file, status
    for name in names:
        yield from _walk(f"{path}/{name}", file / name, keeps, (*above, identity(status)))
