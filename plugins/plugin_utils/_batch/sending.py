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
from ...module_utils._batch.job import Job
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
        """Of the controller's `files`."""
        originals, left_out = self._originals(draft, copies), self._left_out(draft.job)
        return {
            name: self._describe(name, path, originals, left_out) for name, path in sources(draft).items()
        }

    def project_listings(self, draft: Draft, copies: Mapping[str, ConfigCopy]) -> dict[str, Listing]:
        """`files` and `links` take the place of what the project has under their names."""
        if not draft.project:
            return {}
        left_out = [*self._left_out(draft.job), *self._site.run_files]
        return draft.project.listings(
            dict(self._originals(draft, copies)), left_out, [*draft.files, *draft.job.links]
        )

    def _originals(self, draft: Draft, copies: Mapping[str, ConfigCopy]) -> tuple[tuple[str, str], ...]:
        return tuple(
            (key, config.source.path)
            for key, config in draft.configs.items()
            if copies[key].replaces and (self._site.is_local or not config.source.on_host)
        )

    def _left_out(self, job: Job) -> tuple[str, ...]:
        left_out = list(self._results)
        if self._site.is_local:
            # A run folder is known by its content. Any name beside it stands for the folders on the way.
            left_out.append(str(Path(job.directory).parent / OWN))
            left_out += (job.links[name] for name in job.untracked)
        return tuple(left_out)


def _describe(
    name: str, path: str, originals: tuple[tuple[str, str], ...], left_out: tuple[str, ...]
) -> Listing:
    return listing.describe(name, path, dict(originals), left_out)
