"""One host's llm_* variables, checked beyond their types."""

from __future__ import annotations

import re
import urllib.parse
from collections.abc import Mapping
from typing import Any

from ...module_utils._host.problem import Problem
from .._fields import IDENTIFIER, Faults, Fields
from .._sizes import parse_size

RANGES = {
    "context": (1, 2**24),
    "parallel": (1, 256),
    "threads": (1, 4096),
    "port": (1024, 65535),
    "rpc_port": (1024, 65534),
}


def check(host: str, values: dict[str, Any]) -> dict[str, Any]:
    faults, fields = Faults(), Fields({f"llm_{key}": value for key, value in values.items()}, "")
    for key, (least, most) in RANGES.items():
        faults.attempt(fields.whole, f"llm_{key}", least, least=least, most=most)
    checked = {
        "model": faults.attempt(_model, values["model"], values["hub_url"]),
        "name": faults.attempt(fields.text, "llm_name", ""),
        "memory": faults.attempt(_memory, values["memory"]),
        "headroom": None
        if values["headroom"] is None
        else faults.attempt(_size, values["headroom"], "llm_headroom"),
        "split": faults.attempt(_split, fields),
    }
    faults.attempt(_environment, fields)
    if values["api_key"] is not None and not re.fullmatch(r"[\w.~+/=-]{16,}", values["api_key"], re.ASCII):
        faults.problems.append(
            Problem("llm_api_key is too short, or not one word.", "Give 16 or more letters and digits.")
        )
    if values["binaries"] is not None and not values["binaries"].startswith("/"):
        faults.problems.append(
            Problem(f"llm_binaries is {values['binaries']!r}.", "Give the whole path on the host.")
        )
    faults.refuse_any(host)
    return {**values, **checked}


def _model(given: object, hub_url: str) -> dict[str, Any] | None:
    """Its `place`, which is a path or URL, and whether the leader can reach that itself."""
    if given is None:
        return None
    if isinstance(given, Mapping) and "repository" in given:
        fields = Fields(given, "llm_model", ("repository", "file", "revision"))
        if not re.fullmatch(r"https?://[^@\s]+", hub_url):
            raise Problem(
                "llm_hub_url is not a plain http(s) URL.", "Correct it; a token goes in llm_hub_token."
            )
        revision = urllib.parse.quote(fields.text("revision", "main"), safe="")
        repository, file = (
            urllib.parse.quote(fields.text(key).strip("/ ")) for key in ("repository", "file")
        )
        return {"place": f"{hub_url.rstrip('/')}/{repository}/resolve/{revision}/{file}", "on_host": True}
    fields = Fields(
        given if isinstance(given, Mapping) else {"path": given}, "llm_model", ("path", "on_host")
    )
    path, on_host = fields.text("path"), fields.flag("on_host")
    if "://" in path or (on_host and not path.startswith("/")):
        remedy = "Give a file's path, whole if it is on the host, or {repository: ..., file: ...}."
        raise Problem(f"llm_model is {path!r}.", remedy)
    return {"place": path, "on_host": on_host}


def _size(value: object, where: str) -> int:
    size = parse_size(value)
    if size is None:
        raise Problem(f"{where} is {value!r}, which is no size.", "Write it as 512MiB or 8GiB.")
    return size


def _memory(given: object) -> dict[str, int]:
    """By device, in upper case. One size alone is the RAM's."""
    budgets = Fields(given if isinstance(given, Mapping) else {"cpu": given}, "llm_memory")
    return {device.upper(): _size(size, budgets.at(device)) for device, size in budgets.values.items()}


def _split(fields: Fields) -> dict[str, int]:
    split = fields.part("llm_split")
    return {key: split.whole(key, least=0) for key in split.values}


def _environment(fields: Fields) -> None:
    variables = fields.part("llm_environment")
    for name in variables.values:
        variables.text(name)
        if not IDENTIFIER.fullmatch(name):
            raise Problem(f"llm_environment has the name {name!r}.", "Use letters, digits and underscores.")
