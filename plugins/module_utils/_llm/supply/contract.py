"""What crosses between the controller and a host, to read models and to bring their files and images."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Union

from ..._host.digests import digest
from ..._host.messages import Message
from ..._host.problem import Problem
from ..._host.stages import Effect, Stage
from ..checksums import Checksum
from ..stored_plan import Model
from .job import Item, Job, Progress
from .shard import Shard


@dataclass(frozen=True)
class ModelSource(Message):
    # A path or URL.
    place: str
    # The model's first host reaches it, and not the controller.
    on_host: bool
    # The deployed model, which spares reading it again.
    known: Model | None = None
    # The place of its projector. True takes the one that lies beside it, and False none.
    projector: str | bool = True


@dataclass(frozen=True)
class Snapshot(Message):
    """A folder of safetensors."""

    place: str
    # The commit, or None for a folder.
    revision: str | None
    # By the name under which an engine finds it.
    files: dict[str, Shard]
    config: dict[str, Any]
    weight_bytes: int

    @property
    def key(self) -> str:
        """Changes with any of its files."""
        return digest([[name, one.path, one.stamp] for name, one in sorted(self.files.items())])[:16]

    def as_stored(self) -> dict[str, Any]:
        return {**vars(self), "files": {name: shard.as_stored() for name, shard in self.files.items()}}

    @classmethod
    def from_stored(cls, stored: Mapping[str, Any]) -> Snapshot:
        return cls(**{**stored, "files": {name: Shard(**one) for name, one in stored["files"].items()}})


@dataclass(frozen=True)
class SnapshotSource(Message):
    # A folder's path, or HUB/REPOSITORY/resolve/REVISION.
    place: str
    on_host: bool
    known: Snapshot | None = None


@dataclass(frozen=True)
class Holdings(Message):
    # The stamp of each checked file, by its path.
    files: dict[str, str] = field(default_factory=dict)
    # Our tags.
    images: list[str] = field(default_factory=list)
    # docker or podman.
    runtime: str | None = None
    architecture: str = ""


@dataclass(frozen=True)
class Unused(Message):
    name: str
    bytes: int


@dataclass(frozen=True)
class Peek(Message):
    places: list[str]
    length: int


@dataclass(frozen=True)
class FileHead(Message):
    size: int
    # Changes with the file.
    stamp: str | None
    # Its first bytes, compressed with zlib and in base64.
    packed: str
    # If a hub tells it.
    commit: str | None = None


@dataclass(frozen=True)
class Entry(Message):
    size: int
    sha256: str | None = None
    git_sha1: str | None = None
    # Of a file in a folder.
    stamp: str | None = None
    is_readable_by_all: bool = True


@dataclass(frozen=True)
class Listing(Message):
    commit: str | None
    # By relative name.
    files: dict[str, Entry]


@dataclass(frozen=True)
class Search(Message):
    # As `SnapshotSource.place`.
    place: str
    with_subfolders: bool


@dataclass(frozen=True)
class Pull(Message):
    references: list[str]
    # Ask the registry again.
    update: bool = False


@dataclass(frozen=True)
class Gathering(Message):
    """What to look for on a host, before anything travels."""

    files: list[Item] = field(default_factory=list)
    images: list[str] = field(default_factory=list)
    hub_cache: str | None = None
    # The files that this host gets from the controller: their paths there, by the item's name.
    originals: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Gathered(Message):
    # Of the files that it has, by the item's name.
    checksums: dict[str, Checksum] = field(default_factory=dict)
    images: list[str] = field(default_factory=list)
    # The SHA-256 of files on the controller, by the item's name.
    originals: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Delivery(Message):
    item: Item
    # Where on the host the controller has put it.
    sent: str


@dataclass(frozen=True)
class Recording(Message):
    item: Item
    # Unless the file has only just arrived.
    checksum: Checksum | None = None
    # The offset and size of each tensor that a worker may cache. None asks the transfer to find them.
    spans: list[list[int]] | None = None


@dataclass(frozen=True)
class Ending(Message):
    files: list[Recording]
    images: list[str]
    # Some host has reported a problem. The archives stay, so that the next run resumes.
    has_failed: bool


Source = Union[ModelSource, SnapshotSource]

# These run on the controller, in transfers.py.
READ_MODELS: Stage[dict[str, Source], dict[str, Model | Snapshot]] = Stage("read_models", Effect.NONE)
PULL_IMAGES: Stage[Pull, dict[str, str]] = Stage("pull_images", Effect.HOST)
SEND_FILES: Stage[list[Item], None] = Stage("send_files", Effect.HOST)
# The request is the bytes that are to arrive.
AWAIT_FILES: Stage[int, list[Problem]] = Stage("await_files", Effect.NONE)

# These begin on the controller, and go on on the host.
GATHER: Stage[Gathering, Gathered] = Stage("gather", Effect.HOST)
PACK_IMAGES: Stage[list[str], list[Item]] = Stage("pack_images", Effect.HOST)
RECORD_FILES: Stage[Ending, None] = Stage("record_files", Effect.HOST)

CHECK_ROOM: Stage[list[Item], None] = Stage("check_room", Effect.HOST)
START_AGENT: Stage[Job, None] = Stage("start_agent", Effect.HOST, ("hub_token",))

# Only transfers call these.
PEEK: Stage[Peek, list[FileHead]] = Stage("peek", Effect.NONE, ("hub_token",))
LIST_FILES: Stage[Search, Listing] = Stage("list_files", Effect.NONE, ("hub_token",))
MOVE_IN: Stage[Delivery, None] = Stage("move_in", Effect.HOST)
WATCH_AGENT: Stage[None, Progress] = Stage("watch_agent", Effect.NONE)
# The reply lacks the images that have to be pulled.
PIN_IMAGES: Stage[Pull, dict[str, str]] = Stage("pin_images", Effect.HOST)
START_PULL: Stage[str, None] = Stage("start_pull", Effect.HOST)
END_PULL: Stage[str, str | None] = Stage("end_pull", Effect.HOST)
