"""A job's inputs as they are now: its files, what it links to, and the files that it names."""

from __future__ import annotations

from dataclasses import replace

from .._host.digests import digest
from . import disk, listing, placing
from .contract import Listing, Request
from .folder import OWN, RunFolder
from .job import SINGLE
from .named_files import NamedFiles
from .points import expand
from .recipe import Recipe
from .store import Store
from .tracking import Readings, Tracker

LINK = "the link "


class InputSet:
    def __init__(self, folder: RunFolder, request: Request, readings: Readings) -> None:
        job = request.job
        # Nothing under these is an input, by whatever path it is reached.
        never = [str(folder.path), *filter(None, [request.fetch_to]), *(job.links[n] for n in job.untracked)]
        # These are inputs only where a link leads straight into them.
        left_out = [*never, request.reports, *_other_sizes(folder, request)]

        originals = {key: one.path for key, one in request.configs.items() if one.replaces}
        self.listings = {
            **request.sent,
            **{
                name: listing.describe(name, path, originals, left_out)
                for name, path in request.copied.items()
            },
        }
        self.listing = Listing.of(self.listings.values())
        self.tracker = Tracker(folder, listing.identities(left_out), readings)
        targets = sorted(path for path in {*job.links.values(), *job.needs} if not disk.is_under(path, never))
        # By a name among the files, by a link's name, or by a path on this host.
        self.checksums = {
            **{name: one.checksum(name) for name, one in sorted(self.listings.items())},
            **{LINK + name: target for name, target in sorted(job.links.items())},
            **{path: self.tracker.checksum(path) for path in targets},
        }

        shared = sorted(entry for entry in self.listing.modes.items() if entry[0] not in self.listing.configs)
        self.job = replace(
            job,
            inputs=digest([shared, self.checksums]),
            input_names=sorted({path.partition("/")[0] for path, _ in shared}),
            places=placing.places(request, self.listing),
        )
        self.request = replace(request, job=self.job)
        self.store = Store(folder.inputs / self.job.inputs)
        self.named = NamedFiles(folder, self.job, self.tracker, never)
        if request.configs:
            example = Recipe(self.job, next(expand(job)))
            placing.check_copies_are_read(self.request, self.listing, self.named.paths.of(example))

    def fill_store(self, archive: str | None) -> None:
        facts = {"checksums": self.checksums, "untracked": self.job.untracked}
        self.store.fill(self.listing, archive, self.request.copied, **facts)

    @property
    def is_remembered(self) -> bool:
        return self.tracker.is_saved and self.named.is_saved

    def remember(self) -> None:
        self.named.save()
        self.tracker.save()


def _other_sizes(folder: RunFolder, request: Request) -> list[str]:
    """A sized job's folders lie side by side, and are all its own."""
    is_needed = request.job.layout == SINGLE and request.job.links
    return [str(own.parent) for own in folder.path.parent.glob(f"*/{OWN}")] if is_needed else []
