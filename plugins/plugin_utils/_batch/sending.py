"""What the controller tells a host about a job's files and configs."""

from __future__ import annotations

import functools
import tarfile
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

from ...module_utils._batch import archives, listing
from ...module_utils._batch.contract import ConfigCopy, Listing
from ...module_utils._batch.folder import OWN
from .draft import Draft
from .site import Site


def sources(draft: Draft) -> dict[str, str]:
    """The paths of the controller's files, by their names in a point's folder."""
    return {name: source.path for name, source in draft.files.items() if not source.on_host}


def config_copies(draft: Draft, site: Site) -> dict[str, ConfigCopy]:
    uses = Counter(config.source for config in draft.configs.values())
    return {
        key: ConfigCopy(
            config.name,
            config.is_named,
            is_edited=bool(config.generated.get("slots")),
            path=config.source.path if config.source.on_host or site.is_local else "",
            replaces=uses[config.source] == 1 or not config.is_named,
        )
        for key, config in draft.configs.items()
    }


def pack(files: Mapping[str, Path], archive: Path) -> None:
    """`files` are by their checksums."""
    with tarfile.open(archive, "w") as packed:
        for checksum, file in files.items():
            archives.add(packed, file.resolve(), checksum)


class Lister:
    """Reads each file once for all the folders of a sized job."""

    def __init__(self, site: Site, results: Sequence[Path]) -> None:
        """`results` are the controller's folders that every run changes."""
        self._site, self._results = site, [str(path) for path in results]
        self._describe = functools.cache(_describe)

    def listings(self, draft: Draft, copies: Mapping[str, ConfigCopy]) -> dict[str, Listing]:
        job, is_local = draft.job, self._site.is_local
        originals = tuple(
            (key, config.source.path)
            for key, config in draft.configs.items()
            if copies[key].replaces and (is_local or not config.source.on_host)
        )
        left_out = list(self._results)
        if is_local:
            # A run folder is known by its content. Any name beside it stands for the folders on the way.
            left_out.append(str(Path(job.directory).parent / OWN))
            left_out += (job.links[name] for name in job.untracked)
        return {
            name: self._describe(name, path, originals, tuple(left_out))
            for name, path in sources(draft).items()
        }


def _describe(
    name: str, path: str, originals: tuple[tuple[str, str], ...], left_out: tuple[str, ...]
) -> Listing:
    return listing.describe(name, path, dict(originals), left_out)
