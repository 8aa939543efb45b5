"""Where shared storage keeps things on a host."""

from __future__ import annotations

# Of each of its stored files.
VERSION = 1
NODE = "/var/lib/meshfleet/storage/node.json"
EXPORT_PLAN = "/var/lib/meshfleet/storage/export.json"
# Written last, once the host has been seen to share the folder.
PUBLISHED = "/var/lib/meshfleet/storage/published.json"

# Users' files are mounted below it, so it must never be removed as a tree.
TOP = "/srv/meshfleet"
# The server takes every account for the same one, so this folder's ACL is what keeps other accounts out.
GATE = f"{TOP}/mount"
MOUNT_POINT = f"{GATE}/shared"
# On the server, the folder that holds the files is bound here.
EXPORT = f"{TOP}/export"
# Below a folder that we made for the files. Its users can change its mode, but not its parent's.
FILES = "files"

PORT = 2049
# It owns the files in a folder that we made.
USER = "meshfleet-storage"


def unit_name(point: str, kind: str) -> str:
    """systemd names a mount after its path. Ours need no escapes."""
    return f"{point.strip('/').replace('/', '-')}.{kind}"


def own_folder(path: str) -> str:
    """Beside storage_path, and so on the same disk."""
    return f"{path}.data"
