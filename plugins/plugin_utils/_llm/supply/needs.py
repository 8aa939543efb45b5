"""What each host needs, and what is first looked for on it. This is what the model's planner calls."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from ....module_utils._host.digests import digest
from ....module_utils._llm import layout
from ....module_utils._llm.supply import contract, images
from ....module_utils._llm.supply.contract import Gathering, Holdings
from ....module_utils._llm.supply.job import Item
from ....module_utils._llm.supply.shard import Shard
from ..._fleet.run import Run
from ..._problems import HostProblem, refuse_any
from .routes import Peer

__all__ = ["Needs", "Peer", "assign", "is_supplied", "path_on"]


@dataclass(frozen=True)
class Needs:
    # As they were read: `path_on` says where each will be.
    files: list[Shard] = field(default_factory=list)
    images: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class WantedFile:
    shard: Shard
    origin: str
    lacking: list[str]
    holders: list[str]

    @property
    def name(self) -> str:
        """Two hosts may each have a file of their own under one path."""
        return digest([self.shard.path, self.origin if self.shard.is_users_own else None])

    def item(self, host: str) -> Item:
        shard, is_origin = self.shard, host == self.origin
        source = shard.url or shard.origin or shard.path
        stamp = shard.stamp if is_origin else None
        return Item(
            self.name, path_on(shard, is_origin), shard.size, source, shard.sha256, shard.git_sha1, stamp
        )


@dataclass(frozen=True)
class WantedImage:
    name: str
    # The host that writes it to an archive.
    holder: str
    lacking: list[str]


@dataclass(frozen=True)
class Shortfall:
    """All that some host lacks."""

    files: list[WantedFile]
    images: list[WantedImage]
    peers: Mapping[str, Peer]


def path_on(shard: Shard, host_is_origin: bool) -> str:
    if host_is_origin or not shard.is_users_own:
        return shard.path
    return str(
        layout.MODELS / (digest([shard.path, shard.size, shard.stamp]) + (".gguf" if shard.is_gguf else ""))
    )


def is_supplied(needs: Needs, holdings: Holdings) -> bool:
    has_files = all(
        _has(holdings, one, is_origin=True) or _has(holdings, one, is_origin=False) for one in needs.files
    )
    return has_files and set(needs.images) <= set(holdings.images)


def assign(
    run: Run[Any], needs: Mapping[str, Needs], origins: Mapping[str, str], peers: Mapping[str, Peer]
) -> None:
    """For the step just before supply.yml. `origins` has a host for each shard's path, and for each image."""
    found = shortfall(needs, origins, peers)
    refuse_any(_image_problems(found))
    run.keep(found)
    run.give(contract.GATHER, gatherings(found))


def shortfall(needs: Mapping[str, Needs], origins: Mapping[str, str], peers: Mapping[str, Peer]) -> Shortfall:
    files: dict[str, WantedFile] = {}
    wanted_images: dict[str, WantedImage] = {}
    for host, own in needs.items():
        paths = set()
        for shard in own.files:
            origin = shard.owner if shard.owner and shard.owner in peers else origins[shard.path]
            holders = [
                one for one, peer in peers.items() if _has(peer.holdings, shard, is_origin=one == origin)
            ]
            if host not in holders and (path := path_on(shard, host == origin)) not in paths:
                paths.add(path)
                file = WantedFile(shard, origin, [], holders)
                files.setdefault(file.name, file).lacking.append(host)
        for name in dict.fromkeys(own.images):
            holders = [one for one, peer in peers.items() if name in peer.holdings.images]
            # The origin may have pulled it since it was observed.
            holder = origins[name] if origins[name] in holders or not holders else holders[0]
            if host not in (holder, *holders):
                wanted_images.setdefault(name, WantedImage(name, holder, [])).lacking.append(host)
    return Shortfall(list(files.values()), list(wanted_images.values()), peers)


def gatherings(found: Shortfall) -> dict[str, Gathering]:
    asked: dict[str, Gathering] = {}

    def of(host: str) -> Gathering:
        return asked.setdefault(host, Gathering(hub_cache=found.peers[host].hub_cache))

    for file in found.files:
        for host in dict.fromkeys([file.origin, *file.holders, *file.lacking]):
            of(host).files.append(file.item(host))
        if file.shard.origin and file.origin not in file.holders:
            of(file.origin).originals[file.name] = file.shard.origin
    for image in found.images:
        for host in (image.holder, *image.lacking):
            of(host).images.append(image.name)
    return asked


def _has(holdings: Holdings, shard: Shard, *, is_origin: bool) -> bool:
    stamp = holdings.files.get(path_on(shard, is_origin))
    return bool(stamp) and (not is_origin or shard.stamp in (None, stamp))


def _image_problems(found: Shortfall) -> Iterator[HostProblem]:
    for image in found.images:
        name, there = image.name.removeprefix(images.PREFIX), found.peers[image.holder].holdings
        for host in image.lacking:
            own = found.peers[host].holdings
            if not own.runtime:
                yield HostProblem.of(host, images.NO_RUNTIME)
            elif own.architecture != there.architecture:
                cause = f"It is {own.architecture}, and {image.holder} has {name} for {there.architecture}."
                yield HostProblem(host, cause, "Give the model hosts of one architecture, or no image.")
