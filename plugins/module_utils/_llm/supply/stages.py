"""What a host does in each stage of reading models and bringing them."""

from __future__ import annotations

from pathlib import Path

from ..._host import accounts, disk
from ..._host.access import Access
from ..._host.problem import Problem
from ..._host.stages import Context, Handlers
from .. import layout
from . import contract, files, hub_cache, images, launch, places
from .contract import Delivery, Ending, FileHead, Gathered, Gathering, Listing, Peek, Pull, Search
from .hub import Hub
from .job import Item, Job, Progress

HANDLERS = Handlers[Context]()


@HANDLERS.handles(contract.PEEK)
def peek(context: Context, request: Peek) -> list[FileHead]:
    return [places.peek(place, request.length, Hub(_token(context))) for place in request.places]


@HANDLERS.handles(contract.LIST_FILES)
def list_files(context: Context, search: Search) -> Listing:
    return places.listing(search, Hub(_token(context)))


@HANDLERS.handles(contract.PIN_IMAGES)
def pin_images(context: Context, pull: Pull) -> dict[str, str]:
    found = {reference: images.pin(context, reference, update=pull.update) for reference in pull.references}
    return {reference: pinned for reference, pinned in found.items() if pinned}


@HANDLERS.handles(contract.START_PULL)
def start_pull(context: Context, reference: str) -> None:
    images.before_pull(context, reference)
    launch.start(context.host, Job(runtime=images.runtime_of(context).name, pull=reference), "")


@HANDLERS.handles(contract.END_PULL)
def end_pull(context: Context, reference: str) -> str | None:
    launch.stop(context.host)
    return images.after_pull(context, reference)


@HANDLERS.handles(contract.GATHER)
def gather(context: Context, gathering: Gathering) -> Gathered:
    changes = context.changes
    if not changes.check_mode:
        # That of a killed run may still be writing.
        launch.stop(context.host)
    changes.directory(layout.STATE)
    # Weights may be gated or private. Engines get them by mounts, and verify.yml reads them without root.
    changes.directory(layout.MODELS, Access(0o750, gid=accounts.group_id(accounts.login_user())))
    return Gathered(
        files.gather(changes, gathering.files, hub_cache.folders(gathering.hub_cache)),
        images.adopt(context, gathering.images),
    )


@HANDLERS.handles(contract.PACK_IMAGES)
def pack_images(context: Context, names: list[str]) -> list[Item]:
    return [images.pack(context, name) for name in names]


@HANDLERS.handles(contract.CHECK_ROOM)
def check_room(context: Context, wanted: list[Item]) -> None:
    """What lies under a wanted item's name was found to be something else."""
    for item in wanted:
        context.changes.remove(Path(item.path))
        context.changes.note(item.path, "", f"{item.size:,} bytes from {item.source}")
    needed = files.lacking_bytes(wanted)
    # A runtime unpacks an archive, and then stores its layers.
    if unpacked := 2 * sum(item.size for item in wanted if item.is_image):
        folder = images.runtime_of(context).folder()
        if folder.stat().st_dev == layout.MODELS.stat().st_dev:
            needed += unpacked
        else:
            disk.require_room(folder, unpacked, "Loading the image")
    disk.require_room(layout.MODELS, needed, "The model")


@HANDLERS.handles(contract.MOVE_IN)
def move_in(_: Context, delivery: Delivery) -> None:
    files.move_in(Path(delivery.sent), delivery.item)


@HANDLERS.handles(contract.START_AGENT)
def start_agent(context: Context, job: Job) -> None:
    images.expect(context, [item for item in job.wanted if item.is_image])
    launch.start(context.host, job, _token(context))


@HANDLERS.handles(contract.WATCH_AGENT)
def watch_agent(context: Context, _: None) -> Progress:
    return launch.watch(context.host)


@HANDLERS.handles(contract.RECORD_FILES)
def record_files(context: Context, ending: Ending) -> None:
    launch.stop(context.host)
    lacking = []
    for recording in ending.files:
        if Path(recording.item.path).exists():
            files.record(context.changes, recording)
        else:
            lacking.append(recording.item.source)
    lacking += sorted(set(ending.images) - set(images.adopt(context, ending.images)))
    if ending.has_failed:
        return
    if lacking:
        raise Problem(
            f"{lacking[0]} did not arrive.", f"Read why in `{launch.LOG_HINT}`, and run this again."
        )
    for archive in layout.MODELS.glob(f"{images.archive_of('*').name}*"):
        archive.unlink()


def _token(context: Context) -> str:
    return context.secrets.get("hub_token", "")
