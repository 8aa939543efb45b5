"""Replacing host names, users, domains and addresses, each by the same pseudonym wherever it stands."""

from __future__ import annotations

import ipaddress
import os
import re
from collections import Counter
from collections.abc import Iterator
from typing import Any

from ...module_utils._host.messages import CLASS_KEY
from .._fleet import registry
from .addresses import Addresses

# They identify nobody, and replacing them would garble commands such as nvidia-smi.
STOCK_NAMES = {
    *"admin amd arch debian dev dgx fedora gpu host link linux localhost meshfleet net node".split(),
    *"nvidia root spark ubuntu user".split(),
    *registry.SUBJECTS,
}
SHORTEST_NAME = 3
PUBLIC_DOMAINS = re.compile(
    r"(^|\.)((tailscale|nvidia|ubuntu|github|redhat|amd)\.com|(debian|pypi|pytorch|python|kernel)\.org"
    r"|fedoraproject\.org|huggingface\.co|ray\.io|launchpad\.net)$"
)
# As programs name them in JSON.
NAMED = re.compile(
    r'"\w*?(host_?name|dns_?name|suffix|(?:login|display|profile)_?name|user)": ?"((?:\\.|[^"\\])+)"', re.I
)
URL_HOST = re.compile(r"\bhttps?://(?:[^/\s@]*@)?([a-z0-9.-]+)", re.IGNORECASE)
# Not a unit, such as getty@tty1.service.
EMAIL = re.compile(r"(?<![\w.+-])[\w.+-]+@(?:[\w-]+\.)+(?!service|socket|timer|scope|slice)[a-z]{2,}\b", re.I)


class Pseudonyms:
    """Tell it the names that are known, let it `learn` every document, and only then `replace`."""

    def __init__(self) -> None:
        self._names: dict[str, str] = {}
        self._counts: Counter[str] = Counter()
        self._addresses = Addresses(os.urandom(16))
        self._pattern: re.Pattern[str] | None = None

    @property
    def given(self) -> dict[str, str]:
        return {**self._names, **self._addresses.given}

    def add_host(self, *names: str) -> None:
        """The names of one host."""
        split = [name.lower().rstrip(".").partition(".") for name in names if not _is_address(name)]
        own = [label for label, _, _ in split if _identifies(label)]
        pseudonym = next((self._names[label] for label in own if label in self._names), None)
        for label in own:
            pseudonym = pseudonym or self._next("host")
            self._names.setdefault(label, pseudonym)
        for _, _, domain in split:
            self.add_domain(domain)

    def add_domain(self, name: str) -> None:
        name = name.lower().strip(".")
        if "." in name and not (_is_address(name) or PUBLIC_DOMAINS.search(name) or name in self._names):
            self._names[name] = f"{self._next('domain')}.example"

    def add_user(self, name: str) -> None:
        if _identifies(name.lower()) and name.lower() not in self._names:
            self._names[name.lower()] = self._next("user")

    def learn(self, document: Any) -> None:
        for text in _texts(document):
            self._addresses.learn(text)
            for key, name in NAMED.findall(text):
                if key.lower() == "suffix":
                    self.add_domain(name)
                else:
                    (self.add_host if key.lower().startswith(("host", "dns")) else self.add_user)(name)
            for name in URL_HOST.findall(text):
                self.add_domain(name)
            for name in EMAIL.findall(text) if "@" in text else ():
                self.add_user(name)
                self.add_domain(name.partition("@")[2])

    def replace(self, value: Any) -> Any:
        if isinstance(value, dict):
            # A message's keys are its fields.
            if CLASS_KEY in value:
                return {
                    key: inner if key == CLASS_KEY else self.replace(inner) for key, inner in value.items()
                }
            return {self.replace(key): self.replace(inner) for key, inner in value.items()}
        if isinstance(value, list):
            return [self.replace(inner) for inner in value]
        if not isinstance(value, str):
            return value
        if self._pattern is None:
            longest_first = sorted(self._names, key=len, reverse=True)
            self._pattern = re.compile("|".join(map(_as_word, longest_first)) or "(?!)", re.IGNORECASE)
        return self._pattern.sub(
            lambda found: self._names.get(found[0].lower(), "name"), self._addresses.replace(value)
        )

    def _next(self, kind: str) -> str:
        self._counts[kind] += 1
        return f"{kind}{self._counts[kind]}"


def _as_word(name: str) -> str:
    """A name that may be an ordinary word is left alone within an identifier, as `head` is in `is_head`."""
    joins = r"\w" if name.isalpha() else r"[^\W_]"
    # In JSON, it may follow an escaped line break.
    return rf"(?:(?<!{joins})|(?<=\\[nt])){re.escape(name)}(?!{joins})"


def _identifies(name: str) -> bool:
    return len(name) >= SHORTEST_NAME and name not in STOCK_NAMES and not name.isdigit()


def _is_address(name: str) -> bool:
    try:
        return bool(ipaddress.ip_address(name))
    except ValueError:
        return False


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, (dict, list)):
        for inner in [*value, *value.values()] if isinstance(value, dict) else value:
            yield from _texts(inner)
    elif isinstance(value, str):
        yield value
