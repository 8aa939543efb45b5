"""Finding a file in the cache that Hugging Face's own tools keep. It is only ever read."""

from __future__ import annotations

import contextlib
import os
import pwd
import urllib.parse
from pathlib import Path

from ..._host import accounts
from .hub import Address
from .job import Item


def folders(named: str | None) -> list[Path]:
    found = [named, os.environ.get("HF_HUB_CACHE")]
    if home := os.environ.get("HF_HOME"):
        found.append(f"{home}/hub")
    # A container that runs as root leaves it in root's home.
    found += [
        f"{pwd.getpwnam(user).pw_dir}/.cache/huggingface/hub" for user in (accounts.login_user(), "root")
    ]
    return [Path(folder) for folder in dict.fromkeys(found) if folder]


def candidates(item: Item, caches: list[Path]) -> list[Path]:
    """Files of the right size. Only a checksum can show that one is the item."""
    if "://" not in item.source or not item.is_checkable or not (address := Address.of(item.source)):
        return []
    # Where links are not possible, the cache has its files in the snapshot.
    names = [
        f"blobs/{item.git_sha1 or item.sha256}",
        urllib.parse.unquote(f"snapshots/{address.revision}/{address.file}"),
    ]
    repository, found = f"models--{address.repository.replace('/', '--')}", []
    for cache in caches:
        for folder in (cache, cache / "hub"):
            for name in names:
                with contextlib.suppress(OSError, RuntimeError):
                    file = (folder / repository / name).resolve()
                    if file.is_file() and file.stat().st_size == item.size:
                        found.append(file)
    return list(dict.fromkeys(found))
