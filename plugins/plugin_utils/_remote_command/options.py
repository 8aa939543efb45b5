"""The options that only a controller has. They may stand before the verb or after it."""

from __future__ import annotations

import argparse
from collections.abc import Sequence
from dataclasses import dataclass

from ...module_utils._command.main import Parser

# Ansible's own options, as (names, value or None, help). Ansible is given them as they are.
FOR_ANSIBLE = (
    (("-i", "--inventory"), "PATH", "the inventory (default: ANSIBLE_INVENTORY, or ansible.cfg's)"),
    (("-e", "--extra-vars"), "VARS", "variables, as for ansible-playbook"),
    (("-u", "--user"), "USER", "log in as this user"),
    (("--private-key",), "FILE", "log in with this key"),
    (("-T", "--timeout"), "SECONDS", "wait this long for a host that is slow to log in"),
    (("-k", "--ask-pass"), None, "ask for the SSH password"),
    (("-K", "--ask-become-pass"), None, "ask for sudo's password"),
    (("-J", "--ask-vault-pass"), None, "ask for the vault's password"),
    (("--vault-password-file",), "FILE", "read the vault's password there"),
    (("--vault-id",), "ID", "a vault's identity, as for ansible-playbook"),
)


@dataclass(frozen=True)
class Options:
    # The verb and its arguments, as a host takes them.
    words: list[str]
    # From --host.
    hosts: list[str]
    for_ansible: list[str]


def add_to(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("options on a controller")
    group.add_argument("--host", action="append", help="only this host or group; may be repeated")
    for names, value, text in FOR_ANSIBLE:
        if value:
            group.add_argument(*names, dest=names[-1], action="append", metavar=value, help=text)
        else:
            group.add_argument(*names, dest=names[-1], action="store_true", help=text)


def split(words: Sequence[str]) -> Options:
    parser = Parser("meshfleet", "", "")
    # The verb's parser gives the help.
    end = words.index("--") if "--" in words else len(words)
    asks_for_help = [word for word in words[:end] if word in ("-h", "--help")]
    add_to(parser)
    ours, rest = parser.parse_known_args([word for word in words[:end] if word not in asks_for_help])
    for_ansible = []
    for names, value, _ in FOR_ANSIBLE:
        if given := getattr(ours, names[-1]):
            for_ansible += [f"{names[-1]}={one}" for one in given] if value else [names[-1]]
    hosts = [name.strip() for names in ours.host or [] for name in names.split(",")]
    return Options([*rest, *asks_for_help, *words[end:]], hosts, for_ansible)
