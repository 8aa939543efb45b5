"""One host's storage_* variables."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import PurePosixPath

from ...module_utils._storage import layout
from ...module_utils._storage.contract import Setup
from .._fleet.variables import Variables

# Ray's tasks cannot write in the first three, and the system empties or owns the others.
SYSTEM_FOLDERS = ("/boot", "/etc", "/usr", "/dev", "/proc", "/run", "/sys", "/tmp", "/var/tmp")
OUR_FOLDERS = (layout.GATE, "/var/lib/meshfleet", "/opt/meshfleet")
# Far below the kernel's 255 for a name, to which ".data" is added.
LONGEST_PATH = 200


@dataclass(frozen=True)
class Settings:
    state: str
    group: str
    client_groups: list[str]
    setup: Setup
    address: str | None
    idle_timeout: int
    interrupt_work: bool


def read(variables: Variables) -> Settings:
    variables["source"] = variables["source"] or None
    _path(variables, "path", OUR_FOLDERS + (SYSTEM_FOLDERS[:3] if variables["existing"] else SYSTEM_FOLDERS))
    variables.within("idle_timeout", 0, 10**6)
    if variables["source"]:
        _path(variables, "source", OUR_FOLDERS + SYSTEM_FOLDERS)
        if variables["existing"]:
            variables.refuse("storage_source is set, but storage_existing serves nothing.", "Remove one.")
        elif PurePosixPath(variables["source"]).is_relative_to(variables["path"]):
            variables.refuse(
                f"storage_source is at or in storage_path ({variables['path']}), which is to be a link.",
                "Choose another storage_path, at which every host will find storage_source's files.",
            )
    return variables.build(Settings, setup=variables.build(Setup, is_server=False))


def _path(variables: Variables, name: str, closed: tuple[str, ...]) -> None:
    text = variables[name].strip()
    path = PurePosixPath("/", text.lstrip("/"))
    if not text.startswith("/") or ".." in path.parts or not path.name or len(text.encode()) > LONGEST_PATH:
        remedy = f"Give an absolute path such as /fleet, without '..', of up to {LONGEST_PATH} bytes."
        variables.refuse_value(name, remedy)
    elif not text.isprintable() or "\\" in text or path.name != path.name.strip():
        variables.refuse_value(name, "Give a path without control characters, backslashes or a last space.")
    elif taken := [
        one for one in closed if path.is_relative_to(one) or PurePosixPath(one).is_relative_to(path)
    ]:
        variables.refuse_value(name, f"Give a path apart from {taken[0]}, such as /fleet or /data/fleet.")
    variables[name] = str(path)
