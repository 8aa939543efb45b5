"""Our tags on a host. Each is named by its image's content, so it stays put when a registry's tag moves."""

from __future__ import annotations

import re
from collections.abc import Collection
from dataclasses import asdict, dataclass, field
from pathlib import Path

from ..._host import disk, stored
from ..._host.digests import file_sha256
from ..._host.problem import Problem
from ..._host.stages import Context
from .. import layout
from . import partial, runtime
from .job import Item
from .runtime import Image, Runtime

VERSION = 1
PREFIX = "localhost/meshfleet/"
# The tag of an image that check mode has not pulled.
PENDING = "not-pulled-yet"
NO_RUNTIME = Problem("It has neither Docker nor podman.", "Install one of them, or give the model no image.")


@dataclass
class Tag:
    runtime: str
    bytes: int
    # We pulled or loaded the image, and so may remove it.
    is_fetched: bool
    # The user's names that are pinned to it.
    references: list[str] = field(default_factory=list)


@dataclass
class Pulling:
    """The runtime's state before a pull, which makes or moves the reference's own tag."""

    ids: list[str]
    # The image that the user had under that name.
    earlier: str | None


@dataclass
class Register:
    tags: dict[str, Tag]
    # By reference.
    pulling: dict[str, Pulling]

    @classmethod
    def load(cls) -> Register:
        found = stored.load(_file(), version=VERSION)
        return cls(
            {name: Tag(**one) for name, one in found.get("tags", {}).items()},
            {name: Pulling(**one) for name, one in found.get("pulling", {}).items()},
        )

    def save(self, context: Context) -> None:
        if self.tags or self.pulling:
            context.changes.directory(layout.STATE)
            context.changes.file(_file(), stored.dump(asdict(self), version=VERSION))
        else:
            context.changes.remove(_file())


def pinned_name(reference: str, content: str) -> str:
    name = re.split(r"[:@]", reference.rpartition("/")[2])[0]
    return f"{PREFIX}{'-'.join(re.findall(r'[a-z0-9]+', name.lower())) or 'image'}:{content}"


def archive_of(name: str) -> Path:
    return layout.MODELS / f"image-{name}.tar"


def runtime_of(context: Context) -> Runtime:
    if not (name := runtime.find(context.host)):
        raise NO_RUNTIME
    return Runtime(context.host, name)


def pin(context: Context, reference: str, *, update: bool) -> str | None:
    """None if it has to be pulled."""
    tool, register = runtime_of(context), Register.load()
    # It fails if the daemon is down, which would look like a missing image.
    tool.ids()
    if reference in register.pulling:
        return None
    known = next((name for name, tag in register.tags.items() if reference in tag.references), None)
    if known and not update and tool.image(known):
        return known
    image = tool.image(reference)
    if not image or (update and "@" not in reference and _is_from_registry(image, reference)):
        return None
    return _pin(context, register, image, reference, is_fetched=False)


def before_pull(context: Context, reference: str) -> None:
    tool, register = runtime_of(context), Register.load()
    earlier = tool.image(reference)
    register.pulling.setdefault(reference, Pulling(tool.ids(), earlier.id if earlier else None))
    register.save(context)


def after_pull(context: Context, reference: str) -> str | None:
    """Leave the user's names as they were before. Returns our tag, unless the host has no such image."""
    tool, register, pinned = runtime_of(context), Register.load(), None
    before, name = register.pulling[reference], runtime.qualified(reference)
    if image := tool.image(name) or tool.image(reference):
        pinned = _pin(context, register, image, reference, is_fetched=image.id not in before.ids)
        if before.earlier != image.id:
            earlier = tool.image(before.earlier) if before.earlier else None
            # To podman, a digest names the image itself. Docker drops the pull's digest only with its tag.
            if "@" not in name or tool.name == "docker":
                tool.remove(name)
            if earlier:
                tool.tag(earlier, name)
    del register.pulling[reference]
    register.save(context)
    return pinned


def adopt(context: Context, names: list[str]) -> list[str]:
    """Give our tag to the images that the host has under any name. Returns those tags."""
    if not names:
        return []
    tool, register = runtime_of(context), Register.load()
    by_content = {image.content: image for image in tool.inspect(tool.ids())}
    found = {name: image for name in names if (image := by_content.get(name.rpartition(":")[2]))}
    for name, image in found.items():
        _tag(context, register, image, name, is_fetched=False)
    return list(found)


def expect(context: Context, archives: list[Item]) -> None:
    """Before they are loaded, so that a killed run forgets none."""
    if archives:
        register, name = Register.load(), runtime_of(context).name
        for item in archives:
            register.tags.setdefault(item.source, Tag(name, item.size, is_fetched=True)).is_fetched = True
        register.save(context)


def pack(context: Context, name: str) -> Item:
    """The archive is named by its checksum, so that a transfer of it resumes."""
    tool = runtime_of(context)
    if not (image := tool.image(name)):
        raise Problem(f"The image {name} is gone.", "Run this again with -e llm_update=true.")
    disk.require_room(layout.MODELS, image.size, f"An archive of {name}")
    scratch = partial.part_of(archive_of(image.content))
    scratch.unlink(missing_ok=True)
    tool.save(name, scratch)
    sha256 = file_sha256(scratch)
    file = scratch.replace(archive_of(sha256))
    return Item(file.name, str(file), file.stat().st_size, name, sha256, is_image=True)


def remove_other_tags(context: Context, in_use: Collection[str]) -> None:
    if not context.changes.check_mode and runtime.find(context.host):
        for reference in Register.load().pulling:
            after_pull(context, reference)
    register = Register.load()
    for name in sorted(register.tags.keys() - set(in_use)):
        if context.changes.note(f"image {name}", "present", "absent"):
            _remove(context, name, register.tags[name])
        del register.tags[name]
    register.save(context)


def _remove(context: Context, name: str, tag: Tag) -> None:
    tool = Runtime(context.host, tag.runtime)
    if not tool.is_installed() or not tool.ids() or not (image := tool.image(name)):
        return
    others = [one for one in (*image.tags, *image.digests) if not one.startswith(PREFIX)]
    if tag.is_fetched or others or len(image.tags) > 1:
        if not (done := tool.remove(name)).ok:
            context.warnings.append(f"The image {name} stays: {done.complaint}")
        elif tag.is_fetched and tool.name == "podman" and image.tags == [name]:
            # One that was pulled by its digest still has that as a name.
            tool.remove(image.id)
    elif tool.name == "podman":
        context.host.run(["podman", "untag", name, name])
    else:
        context.warnings.append(f"{name} is the last name of an image of yours, and so stays.")


def _is_from_registry(image: Image, reference: str) -> bool:
    repository = re.sub(r":[^/:]*$", "", runtime.qualified(reference))
    return any(runtime.qualified(one).partition("@")[0] == repository for one in image.digests)


def _pin(context: Context, register: Register, image: Image, reference: str, *, is_fetched: bool) -> str:
    name = pinned_name(reference, image.content)
    for other in register.tags.values():
        other.references = [one for one in other.references if one != reference]
    _tag(context, register, image, name, is_fetched=is_fetched, reference=reference)
    return name


def _tag(
    context: Context, register: Register, image: Image, name: str, *, is_fetched: bool, reference: str = ""
) -> None:
    tool = runtime_of(context)
    # Two of our tags may name one image, and the last to go takes it along.
    is_fetched |= any(register.tags[one].is_fetched for one in image.tags if one in register.tags)
    tag = register.tags.setdefault(name, Tag(tool.name, image.size, is_fetched))
    tag.runtime, tag.bytes, tag.is_fetched = tool.name, image.size, tag.is_fetched or is_fetched
    if reference:
        tag.references = sorted({*tag.references, reference})
    register.save(context)
    if name not in image.tags and context.changes.note(f"image {name}", "absent", reference or "present"):
        tool.tag(image, name)


def _file() -> Path:
    return layout.STATE / "images.json"
