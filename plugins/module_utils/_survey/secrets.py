"""Keeping secrets out of a diagnosis: by where they are kept, by their value, and by how they look."""

from __future__ import annotations

import base64
import json
import re
from collections.abc import Mapping
from typing import Any
from urllib.parse import quote, unquote

from .._host import hiding

HIDDEN = "HIDDEN"
# How the name of a secret setting ends.
NAME = (
    r"(?:password|passwd|passphrase|_pass|psk|secret|token|credentials?|wep-key\d|authurl|picurl"
    r"|(?:api|auth|access|secret|private|preshared)[-_]?key|serial(?:[-_]?number)?)"
)
SECRET_KEY = re.compile(f"{NAME}$", re.IGNORECASE)
# Any value in such a mapping may be a secret.
ENVIRONMENT = re.compile(r"(^|_)(env|environment|variables)$")
# But not these, whose values are names of interfaces and the like, which a diagnosis needs.
TUNING = re.compile(
    r"(?!.*(KEY|TOKEN|SECRET|PASS))"
    r"((NCCL|GLOO|UCX|OMP|CUDA|HIP|HSA|RAY|LLAMA|LD|MESHFLEET)_.*|PATH|HOME|LANG|NO_PROXY)",
    re.IGNORECASE,
)
# Private, but what a fault of the network is read from.
NETWORK_FILE = re.compile(
    r"(/usr)?/(etc|lib|run)/(netplan|NetworkManager/system-connections|systemd/network)/"
)
# Such a code ends in a letter, which would join the word after it.
COLOUR = re.compile(r"(\x1b|\\u001b)\[[\d;]*m")
USERINFO = re.compile(r"(?<=://)[^/\s\"'@]+(?=@)")
# In each, what follows the group is hidden.
LOOKS = [
    re.compile(pattern, re.IGNORECASE | re.MULTILINE)
    for pattern in (
        # A setting on a line of its own, with the more indented lines below it.
        rf"^(([ \t]*)(?:[\w.-]*{NAME}|key|private|shared|pin)[ \t]*[:=][ \t]*)"
        r".*(?:\n\2[ \t].*)*",
        rf"({NAME}[\"']?[ \t]*[:=][ \t]*\")(?:\\.|[^\"\\\n])+",
        rf"({NAME}[\"']?[ \t]*[:=][ \t]*')[^'\n]+",
        r"([{,] ?(?:key|private|shared|pin): )[^,}\n]+",
        rf"({NAME}(?:=|:[ \t]+)|--[\w-]*{NAME}[ \t]+)"
        r"(?:\\[^\"]|[^\s\"'\\])+",
        r"(\b(?:[th]skey-|hf_(?=\w{20})|privkey:|nlpriv:|Bearer[ \t]+|Authorization: Basic ))[\w.~+/=-]+",
        # Whoever opens a login link adds the host to their own tailnet.
        r"(https?://[^\s/]+/(?:a|register)/)[\w:-]+",
        r"(-----BEGIN [A-Z ]*PRIVATE KEY-----)[^-]*",
    )
]


def hide(text: str, known: dict[str, str]) -> str:
    """By value first: a pattern could take part of a value, and leave the rest unrecognised."""
    text = USERINFO.sub(HIDDEN, hiding.hide(COLOUR.sub("", text), known))
    for looks in LOOKS:
        text = looks.sub(rf"\1{HIDDEN}", text)
    return text


def take_out(value: Any, found: dict[str, str], name: str = "", *, is_secret: bool = False) -> Any:
    """A document without its secrets, which are added to `found`: each text to hide, with its name."""
    if isinstance(value, Mapping):
        return {
            key: take_out(inner, found, str(key), is_secret=is_secret or _holds_secret(name, str(key), inner))
            for key, inner in value.items()
        }
    if isinstance(value, list):
        return [take_out(inner, found, name, is_secret=is_secret) for inner in value]
    if not is_secret or value in (None, "") or isinstance(value, bool):
        return value
    found.update(hiding.texts_of([(name, text) for text in _forms(str(value))]))
    return HIDDEN


def shareable(path: str, text: str, is_private: bool) -> str | None:
    """What a record may hold of a file. Of private ones, it takes only network files and stored formats."""
    if not is_private:
        return text
    if NETWORK_FILE.match(path):
        # Comments may hold old passwords.
        return hide(re.sub(r"(?m)^([ \t]*[#;]).*", r"\1", text), {})
    document = stored_document(text)
    if document is None:
        return None
    if isinstance(document.get("files"), dict):
        document["files"] = dict.fromkeys(document["files"], HIDDEN)
    return json.dumps(take_out(document, {}), indent=2)


def of_private_file(name: str, text: str) -> dict[str, str]:
    """The secrets in one of our own private files."""
    found: dict[str, str] = {}
    if document := stored_document(text):
        take_out(document, found)
        # Those that a service keeps for a rollback.
        kept = document.get("files")
        for path, content in kept.items() if isinstance(kept, dict) else ():
            found.update(of_private_file(path.rpartition("/")[2], str(content)))
    elif len(text.split()) == 1:
        take_out(text.strip(), found, name, is_secret=True)
    for variable, value in re.findall(r"(?m)^([A-Z_][A-Z\d_]*)=(.+)", text):
        take_out({variable: value.strip("\"'")}, found, "environment")
    return found


def stored_document(text: str) -> dict[str, Any] | None:
    try:
        document = json.loads(text)
    except ValueError:
        return None
    return document if isinstance(document, dict) and "version" in document else None


def _holds_secret(mapping: str, key: str, value: object) -> bool:
    if ENVIRONMENT.search(mapping):
        return not TUNING.fullmatch(key)
    if key == "notify":
        # A job's webhook.
        return True
    # Not a count, such as bytes_per_token.
    return bool(SECRET_KEY.search(key)) and not isinstance(value, (int, float))


def _forms(value: str) -> list[str]:
    """Also as it is in a URL, the parts between a job's placeholders, and a URL's password alone."""
    forms = [value, quote(value, safe="", errors="replace"), *re.split(r"\{\w+\}", value)]
    for userinfo in USERINFO.findall(value):
        password = userinfo.rpartition(":")[2]
        forms += [password, unquote(password), base64.b64encode(unquote(userinfo).encode()).decode()]
    return forms
