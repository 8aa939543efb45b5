"""Reading a model where it lies: through its first host, or on the controller. No weight is read."""

from __future__ import annotations

import contextlib
import posixpath
import urllib.parse
from dataclasses import dataclass, field, replace

from ....module_utils._host.problem import Problem
from ....module_utils._host.stages import Reply, Request, Stage
from ....module_utils._llm.stored_plan import Model
from ....module_utils._llm.supply import contract, places
from ....module_utils._llm.supply.contract import (
    FileHead,
    Listing,
    ModelSource,
    Peek,
    Search,
    Snapshot,
    SnapshotSource,
    Source,
)
from ....module_utils._llm.supply.hub import Address, Hub
from ....module_utils._llm.supply.shard import Shard
from ..._fleet.remote import Remote, StageFailed
from .. import local_files, model_source
from ..model_source import Head
from . import snapshot


@dataclass
class Reader:
    remote: Remote
    # Or else on the controller.
    on_host: bool = True
    # The last look at each place.
    _seen: dict[str, FileHead] = field(default_factory=dict)
    _listings: dict[Search, Listing] = field(default_factory=dict)

    def read(self, source: Source) -> Model | Snapshot:
        if not self.on_host:
            source = replace(source, place=self._on_controller(source.place))
        return self._read_gguf(source) if isinstance(source, ModelSource) else self._read_snapshot(source)

    def peek(self, asked: list[str], length: int) -> list[Head]:
        if not self.on_host:
            return model_source.peek_here(asked, length)
        files = self._call(contract.PEEK, Peek(asked, length), asked)
        self._seen.update(zip(asked, files))
        return [Head(file.size, file.stamp, places.unpack(file)) for file in files]

    def siblings(self, place: str) -> list[str]:
        """The places of the other files in a file's folder, or in all of its repository."""
        if "://" in place and (address := Address.of(place)):
            names = self._listing(Search(address._replace(file="").url, with_subfolders=True)).files
            found = [address._replace(file=urllib.parse.quote(name)).url for name in names]
        else:
            folder = posixpath.dirname(place)
            names = self._listing(Search(folder, with_subfolders=False)).files
            found = [posixpath.join(folder, name) for name in names]
        return sorted(set(found) - {place})

    def _read_gguf(self, source: ModelSource) -> Model:
        if not self.on_host and isinstance(source.projector, str):
            source = replace(source, projector=self._on_controller(source.projector))
        model = model_source.read(source, self.peek, self.siblings)
        if projector := model.projector:
            projector = replace(projector, shard=self._pinned(projector.shard))
        return replace(model, shards=list(map(self._pinned, model.shards)), projector=projector)

    def _pinned(self, shard: Shard) -> Shard:
        """With what the look at its source showed. A known file stays as it is if the hub has moved on."""
        seen = self._seen.get(shard.url or shard.path)
        if not seen:
            return shard
        if shard.is_users_own:
            return replace(shard, owner=self.remote.host, stamp=f"{seen.size}:{seen.stamp}")
        if not shard.url or not (address := Address.of(shard.url)):
            return shard
        commit, sha256 = seen.commit, seen.stamp
        if not (commit and sha256):
            # A mirror may name them only in its listing, or nowhere.
            with contextlib.suppress(Problem, KeyError):
                listing = self._listing(Search(address._replace(file="").url, with_subfolders=True))
                commit, sha256 = listing.commit, listing.files[urllib.parse.unquote(address.file)].sha256
        if not commit or shard.sha256 not in (None, sha256):
            return shard
        return replace(shard, url=address._replace(revision=commit).url, sha256=sha256)

    def _read_snapshot(self, source: SnapshotSource) -> Snapshot:
        known, place = source.known, source.place
        if known and known.revision:
            if known.place == place:
                return known
            before, now = Address.of(known.place), Address.of(place)
            if before and now and (before.repository, before.revision) == (now.repository, now.revision):
                # Only the hub is another, and its branch may be elsewhere.
                place = now._replace(revision=known.revision).url
        return snapshot.describe(
            source,
            self._listing(Search(place, with_subfolders=True)),
            lambda asked, length: [head.content for head in self.peek(asked, length)],
            owner=self.remote.host,
        )

    def _listing(self, search: Search) -> Listing:
        if not self.on_host:
            return places.listing(search, Hub())
        if search not in self._listings:
            self._listings[search] = self._call(contract.LIST_FILES, search, [search.place])
        return self._listings[search]

    def _call(self, stage: Stage[Request, Reply], request: Request, asked: list[str]) -> Reply:
        """Only a host that asks a hub is sent the token."""
        asks_hub = any("://" in place for place in asked)
        try:
            return self.remote.call(stage if asks_hub else replace(stage, secrets=()), request)
        except StageFailed as error:
            # The reader of a GGUF has other ways to try, after some faults.
            cause, _, remedy = str(error).partition("\nRemedy: ")
            raise Problem(cause, remedy or "Mend that on the host, and run this again.") from None

    def _on_controller(self, path: str) -> str:
        remedy = "Correct the path. For a model that is on its first host, write {path: ..., on_host: true}."
        folder = self.remote.variables.get("inventory_dir")
        return str(local_files.find(path, folder, what="The model", remedy=remedy))
