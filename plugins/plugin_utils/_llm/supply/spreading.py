"""Each host's job, once it is known what the hosts have. Pure functions."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from ....module_utils._llm.supply.contract import Gathered, Recording
from ....module_utils._llm.supply.job import Item, Job, Link
from . import routes
from .needs import Shortfall, WantedFile, WantedImage

# With few forks, Ansible starts the last agent this much later for each host.
TIMEOUT_SECONDS, START_SECONDS = 60, 3


def still_lacking(image: WantedImage, gathered: Mapping[str, Gathered]) -> list[str]:
    """A host may have turned out to have it under a name of the user's."""
    return [host for host in image.lacking if image.name not in gathered[host].images]


@dataclass
class Share:
    """One host's part."""

    # From the controller, from other hosts or the hub, and for other hosts.
    sent: list[Item] = field(default_factory=list)
    wanted: list[Item] = field(default_factory=list)
    held: list[Item] = field(default_factory=list)
    recordings: list[Recording] = field(default_factory=list)
    images: list[str] = field(default_factory=list)


@dataclass
class Spreading:
    found: Shortfall
    gathered: Mapping[str, Gathered]
    archives: Sequence[Item] = ()
    # It joins no host to the tailnet, and writes no archive.
    check_mode: bool = False
    shares: dict[str, Share] = field(init=False)
    _known_routes: dict[object, dict[str, list[Link]]] = field(init=False, default_factory=dict)

    def __post_init__(self) -> None:
        self.shares = {host: Share() for host in self.gathered}
        for file in self.found.files:
            self._add_file(file)
        for image in self.found.images:
            self._add_image(image)

    def jobs(self, key: str) -> dict[str, Job]:
        """For the hosts that receive, or that others may ask."""
        clients: dict[str, dict[str, set[str]]] = {host: {} for host in self.shares}
        for link in (link for share in self.shares.values() for item in share.wanted for link in item.links):
            clients[link.host].setdefault(link.address, set()).add(link.own_address)
        return {
            host: Job(
                held=share.held,
                wanted=share.wanted,
                clients={address: sorted(sources) for address, sources in clients[host].items()},
                port=self.found.peers[host].port,
                key=key,
                timeout=TIMEOUT_SECONDS + START_SECONDS * len(self.shares),
                runtime=self.found.peers[host].holdings.runtime,
            )
            for host, share in self.shares.items()
            if share.wanted or clients[host]
        }

    def _add_file(self, file: WantedFile) -> None:
        asked = list(dict.fromkeys([file.origin, *file.holders, *file.lacking]))
        found = {host: one for host in asked if (one := self.gathered[host].checksums.get(file.name))}
        sha256 = file.shard.sha256 or self.gathered[file.origin].originals.get(file.name)
        # Without a word from its source, the origin's copy counts, or else one that was checked earlier.
        sha256 = sha256 or next((one.sha256 for one in found.values()), None)
        holders = [host for host, one in found.items() if self.check_mode or one.sha256 == sha256]
        items = {host: replace(file.item(host), sha256=sha256) for host in asked}
        spans: list[list[int]] | None = None if file.shard.is_gguf else []
        # The origin gets a file that it does not need, if nobody has it. A holder may have a wrong copy.
        lacking = [host for host in dict.fromkeys([*file.lacking, *file.holders]) if host not in holders]
        if not holders and file.origin not in lacking:
            lacking.append(file.origin)
        for host in holders:
            self.shares[host].held.append(items[host])
            if host not in file.holders:
                self.shares[host].recordings.append(Recording(items[host], found[host], spans))
        for host in lacking:
            self.shares[host].recordings.append(Recording(items[host], None, spans))
        items[file.origin] = replace(items[file.origin], from_hub=bool(file.shard.url))
        if not holders:
            holders, share = [file.origin], self.shares[file.origin]
            lacking.remove(file.origin)
            for kind in (share.sent, share.held) if file.shard.origin else (share.wanted,):
                kind.append(items[file.origin])
        for host, links in self._routes(holders, lacking).items():
            self.shares[host].wanted.append(replace(items[host], links=links))

    def _add_image(self, image: WantedImage) -> None:
        if not (lacking := still_lacking(image, self.gathered)):
            return
        if self.check_mode:
            archive = Item(image.name, image.name, 0, image.name, is_image=True)
        else:
            archive = next(one for one in self.archives if one.source == image.name)
            self.shares[image.holder].held.append(archive)
        for host, links in self._routes([image.holder], lacking).items():
            self.shares[host].wanted.append(replace(archive, links=links))
            self.shares[host].images.append(image.name)

    def _routes(self, holders: list[str], lacking: list[str]) -> dict[str, list[Link]]:
        if self.check_mode:
            return {host: [] for host in lacking}
        # A model's files mostly go the same way.
        key = (tuple(holders), tuple(lacking))
        if key not in self._known_routes:
            self._known_routes[key] = routes.spread(holders, lacking, self.found.peers)
        return self._known_routes[key]
