"""Where shared storage keeps things on a host."""

from __future__ import annotations

# Of each of its stored files.
VERSION = 1
STATE = "/var/lib/meshfleet/storage"
NODE = f"{STATE}/node.json"
EXPORT_PLAN = f"{STATE}/export.json"
# Written last, once the host has been seen to share the folder.
PUBLISHED = f"{STATE}/published.json"

# The server takes every account for the same one, so this folder's ACL is what keeps other accounts out.
# Users' files are mounted below it, so it must never be removed as a tree.
GATE = "/srv/meshfleet"
MOUNT_POINT = f"{GATE}/shared"
# systemd names them after the path.
MOUNT_UNIT, AUTOMOUNT_UNIT = "srv-meshfleet-shared.mount", "srv-meshfleet-shared.automount"

SERVER_UNIT = "nfs-server.service"
PORT = 2049
# It owns the files in a folder that we made.
USER = "meshfleet-storage"
# Below a folder that we made. Users can change its mode, as `rsync -a` does, but not its parent's.
FILES = "files"


def own_folder(path: str) -> str:
    """Beside storage_path, and so on the same disk."""
    return f"{path}.data"


def own_files(path: str) -> str:
    return f"{own_folder(path)}/{FILES}"
