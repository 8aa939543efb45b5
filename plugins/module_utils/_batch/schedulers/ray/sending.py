"""Sending a set of inputs from the run folder to a node."""

from __future__ import annotations

import itertools
import secrets
from collections.abc import Iterator
from pathlib import Path

from ...contract import Listing
from ...point_tree import Tree
from ...store import Store
from .fleet import Fleet
from .offers import Offer
from .spool import pack_files, pack_folder


def send(fleet: Fleet, node: Offer, name: str, folder: Path, *, scratch: Path) -> None:
    """Of a job's own files, only those that the node lacks."""
    if fleet.ask(node, "has_inputs", name):
        return
    listing, chunks = None, pack_folder(folder, scratch=scratch)
    if checksums := Store(folder).record().get("files"):
        tree = Tree(folder, folder)
        modes = {path: (folder / path).stat().st_mode & 0o777 for path, _ in tree.walk(tree.children())}
        # A run by hand in a staged folder leaves bytecode there.
        modes = {path: mode for path, mode in modes.items() if "__pycache__" not in path.split("/")}
        listing, paths = Listing(modes, checksums), {checksum: path for path, checksum in checksums.items()}
        lacking = fleet.ask(node, "lacking_inputs", list(paths))
        chunks = pack_files(((folder / paths[checksum], checksum) for checksum in lacking), scratch=scratch)
    transfer = secrets.token_hex(8)
    for chunk, is_last in _with_last(chunks):
        fleet.ask(node, "receive_inputs", name, transfer, chunk, is_last, listing if is_last else None)


def _with_last(chunks: Iterator[bytes]) -> Iterator[tuple[bytes, bool]]:
    chunk = next(chunks)
    for following in itertools.chain(chunks, [b""]):
        yield chunk, not following
        chunk = following
