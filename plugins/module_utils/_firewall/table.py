"""Keeping the kernel's copy of our table as the files say."""

from __future__ import annotations

import shutil
from pathlib import Path
from typing import Any

from .._host import packages
from .._host.access import Access
from .._host.changes import Changes
from .._host.host import SYSTEM_PATH, Host, read_text
from .._host.stored import write_atomically
from .._host.systemd import UNIT_FOLDER, Unit, reload_units
from . import rules

DROP_IN = Path(UNIT_FOLDER, "nftables.service.d/meshfleet.conf")
# nft rewords rules as it loads them, so drift is measured against its own listing from the last load.
LAST_LOADED = rules.FOLDER / "loaded.txt"
REMEDY = "The kernel needs nf_tables with the reject and conntrack modules; after a kernel upgrade, reboot."


def ensure_chain(
    host: Host, changes: Changes, *, name: str, ports: list[str], allow: list[dict[str, Any]]
) -> None:
    ensure_chain_file(host, changes, rules.chain_file(name), rules.chain(name, ports, allow))


def ensure_chain_file(host: Host, changes: Changes, file: Path, text: str) -> None:
    if not _nft():
        packages.install(host, changes, "nftables", subject="firewall")
    nft = _nft() or "/usr/sbin/nft"
    if not changes.check_mode and read_text(file) != text.strip():
        host.must([nft, "--check", "--file", "-"], stdin=text, doing="use the firewall rules", remedy=REMEDY)
    changes.directory(rules.FOLDER)
    edited = changes.file(file, text) | changes.file(rules.MAIN_FILE, rules.MAIN)
    _load(host, changes, edited=edited)
    unit, guard = Unit(host, rules.UNIT), Unit(host, rules.GUARD_UNIT)
    texts = {
        unit.file: rules.unit(nft),
        guard.file: rules.guard_unit(nft),
        DROP_IN: rules.nftables_drop_in(nft),
    }
    if sum(changes.file(path, text) for path, text in texts.items()) and not changes.check_mode:
        reload_units(host)
    unit.ensure_running(changes)
    guard.ensure_running(changes)


def remove_chain(host: Host, changes: Changes, *, name: str) -> list[str]:
    """The table and its unit go with the last chain. Returns warnings."""
    file = rules.chain_file(name)
    if set(rules.FOLDER.glob("*.chain")) - {file}:
        _load(host, changes, edited=changes.remove(file))
        return []
    if changes.remove(DROP_IN) and not changes.check_mode:
        reload_units(host)
    for unit in (rules.GUARD_UNIT, rules.UNIT):
        Unit(host, unit).remove(changes)
    if changes.owns(rules.FOLDER) and (live := _listing(host)) and changes.note(rules.TABLE, live, ""):
        host.must(["nft", "delete", "table", *rules.TABLE.split()], doing="delete our table", remedy=REMEDY)
    changes.remove(rules.FOLDER)
    users_rules = Unit(host, "nftables.service").state()
    if users_rules.active or users_rules.enabled:
        # The user has come to rely on the package.
        changes.ledger.forget("firewall_package", "nftables")
    return packages.remove_ours(host, changes, subject="firewall")


def _load(host: Host, changes: Changes, *, edited: bool) -> None:
    # The files' text is part of the record, so that a run killed between writing and loading is completed.
    files = "\n".join(read_text(file) for file in sorted(rules.FOLDER.glob("*.chain")))
    loaded_files, _, expected = read_text(LAST_LOADED).partition("\n\n\n")
    live = _listing(host)
    if not edited:
        if (files, live) == (loaded_files, expected):
            return
        changes.note(f"nftables table {rules.TABLE}", live, expected if files == loaded_files else files)
    if not changes.check_mode:
        host.must(["nft", "--file", rules.MAIN_FILE], doing="load the firewall rules", remedy=REMEDY)
        write_atomically(LAST_LOADED, f"{files}\n\n\n{_listing(host)}\n".encode(), Access(0o644))


def _listing(host: Host) -> str:
    return host.run(["nft", "--stateless", "list", "table", *rules.TABLE.split()]).stdout.strip()


def _nft() -> str | None:
    return shutil.which("nft", path=SYSTEM_PATH)
