"""The image commands of Docker and podman."""

from __future__ import annotations

import json
import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from ..._host import disk
from ..._host.digests import digest
from ..._host.host import SYSTEM_PATH, Completed, Host
from ..._host.problem import Problem

# What an image does, besides its layers. Its ID will not serve: that depends on how the runtime stores it.
SETTINGS = ("Env", "Entrypoint", "Cmd", "WorkingDir", "User")
SEARCH_PATH = f"{os.environ.get('PATH', '')}:{SYSTEM_PATH}"


@dataclass(frozen=True)
class Image:
    id: str
    # The same under any runtime.
    content: str
    size: int
    tags: list[str]
    # REPOSITORY@DIGEST, if it came from a registry.
    digests: list[str]


def find(host: Host) -> str | None:
    """Docker, unless only podman can answer. That may also go by the name docker."""
    socket, podman = host.path("/run/docker.sock"), Runtime(host, "podman")
    has_daemon = socket.exists() and "podman" not in str(socket.resolve())
    if Runtime(host, "docker").is_installed() and (has_daemon or not podman.is_installed()):
        return "docker"
    return podman.name if podman.is_installed() else None


def qualified(reference: str) -> str:
    """As Docker completes a short name. podman would ask, or refuse."""
    first, slash, _ = reference.partition("/")
    if slash and (re.search(r"[.:]", first) or first == "localhost"):
        return reference
    return f"docker.io/{reference}" if slash else f"docker.io/library/{reference}"


@dataclass(frozen=True)
class Runtime:
    host: Host
    name: str

    def is_installed(self) -> bool:
        return bool(shutil.which(self.name, path=SEARCH_PATH))

    def ids(self) -> list[str]:
        listed = self._must("images", "--quiet", "--no-trunc", doing="list the images")
        return sorted({line.removeprefix("sha256:") for line in listed.split()})

    def tags(self) -> list[str]:
        """Empty if the daemon does not answer."""
        return self.host.run([self.name, "images", "--format={{.Repository}}:{{.Tag}}"]).stdout.split()

    def image(self, reference: str) -> Image | None:
        return next(iter(self.inspect([reference])), None)

    def inspect(self, references: list[str]) -> list[Image]:
        """Those that it has."""
        if not references:
            return []
        images = []
        for one in json.loads(
            self.host.run([self.name, "image", "inspect", "--", *references]).stdout or "[]"
        ):
            settings = [(one.get("Config") or {}).get(key) or None for key in SETTINGS]
            content = digest([one["Architecture"], one["RootFS"].get("Layers"), settings])
            names = one.get("RepoTags") or [], one.get("RepoDigests") or []
            images.append(Image(one["Id"].removeprefix("sha256:"), content, one["Size"], *names))
        return images

    def folder(self) -> Path:
        """Where it keeps images."""
        field = "{{.DockerRootDir}}" if self.name == "docker" else "{{.Store.GraphRoot}}"
        return Path(self._must("info", f"--format={field}", doing=f"ask {self.name}").strip())

    def tag(self, image: Image, name: str) -> None:
        self._must("tag", image.id, name, doing=f"tag {name}")

    def remove(self, name: str) -> Completed:
        """The image goes with its last name, unless a container uses it."""
        return self.host.run([self.name, "rmi", "--", name], timeout=600)

    def save(self, name: str, archive: Path) -> None:
        self._must("save", f"--output={archive}", name, doing=f"write {name} to an archive", timeout=None)

    def load(self, archive: Path) -> None:
        self._must("load", "--quiet", f"--input={archive}", doing=f"load {archive}", timeout=None)

    def pull(self, reference: str, report: Callable[[str], None]) -> None:
        """A registry does not say what an image takes unpacked, so this watches the disk."""
        folder = self.folder()
        room = max(0, disk.room(folder))
        with tempfile.TemporaryFile() as log:
            argv = [shutil.which(self.name, path=SEARCH_PATH) or self.name, "pull", qualified(reference)]
            with subprocess.Popen(argv, stdin=subprocess.DEVNULL, stdout=log, stderr=log) as process:
                while not _has_ended(process):
                    said = _text_of(log.fileno())
                    report(_layers(said) + f"{max(0, room - disk.room(folder)) / 2**30:.1f} GiB written")
                    if disk.room(folder) <= 0:
                        process.terminate()
                        cause = f"{reference} needs more than the {room / 2**30:.1f} GiB free in {folder}."
                        raise Problem(cause, "Make room there, or mount a larger disk on it.")
            if process.returncode:
                last = _text_of(log.fileno()).rpartition("\n")[2]
                raise Problem(
                    f"Could not pull {reference}: {last}",
                    f"Check its name. For a private one, run `sudo {self.name} login` on this host. "
                    "An image that you build yourself must be on this host, under that name.",
                )

    def _must(self, *arguments: str, doing: str, timeout: float | None = 120) -> str:
        remedy = f"See that `sudo {self.name} info` works on this host, and that its disk has room."
        return self.host.must([self.name, *arguments], doing=doing, remedy=remedy, timeout=timeout)


def _text_of(descriptor: int) -> str:
    """It leaves the writer's position as it is."""
    return os.pread(descriptor, os.fstat(descriptor).st_size, 0).decode(errors="replace").strip()


def _has_ended(process: subprocess.Popen[bytes]) -> bool:
    try:
        process.wait(0.5)
    except subprocess.TimeoutExpired:
        return False
    return True


def _layers(said: str) -> str:
    """Only Docker tells when a layer is done."""
    begun = said.count(": Pulling fs layer")
    return f"{said.count(': Pull complete')} of {begun} layers, " if begun else ""
