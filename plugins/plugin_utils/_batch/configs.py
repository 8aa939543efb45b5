"""A config with chosen keys set, as text with slots that a host fills for each point."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Any

from ...module_utils._batch.job import Axis, Generated, Template
from ...module_utils._batch.points import text_of
from ...module_utils._host.problem import Problem
from .._fields import Fields, file_name
from . import config_formats, config_ini, config_version_1, placeholders, sweeps
from .config_formats import PARSERS, QUOTES, SUFFIXES
from .config_tree import SLOT
from .site import Site, Source

KEYS = ("path", "on_host", "name", "format", "set")
# YAML reads it as text, and a typed config would then hold it in quotes.
EXPONENT = re.compile(r'"[-+]?\d+\.?\d*[eE][-+]?\d+"')


@dataclass(frozen=True)
class Config:
    name: str
    # Whether the user gave the name. Otherwise it is the source's own.
    is_named: bool
    source: Source
    generated: Generated
    # The format, the original text, and the dotted key of each slot.
    kind: str
    text: str
    keys: list[str]

    def as_version_1(self) -> Generated:
        meaning = config_version_1.meaning(self.kind, self.text, self.keys)
        return with_slots(self.kind, "", meaning, self.generated["slots"])


def read(job: Fields, site: Site, axes: list[Axis], known: Collection[str]) -> list[Config]:
    configs = []
    for entry in job.items("config"):
        fields = Fields({"path": entry} if isinstance(entry, str) else entry, "config", KEYS)
        source = site.locate(fields)
        path = PurePosixPath(source.path)
        if "format" not in fields and path.suffix.lower() not in SUFFIXES:
            raise Problem(f"The format of {path} is not clear from its name.", "Set config.format.")
        kind = fields.choice("format", list(PARSERS)) if "format" in fields else SUFFIXES[path.suffix.lower()]
        name = file_name(fields.text("name", path.name), "config.name")
        text = site.read(source, keep_crlf=True)
        keys, slots = [], list[Any]()
        for key, value in _flattened(fields.part("set").values):
            where = f"config.set.{key}"
            if isinstance(value, str):
                slots.append(placeholders.parse(value, known, where))
                _check_values(slots[-1], kind, axes, where)
            else:
                slots.append({"literal": sweeps.literal(value, where)})
            keys.append(key)
        marked, meaning = config_formats.mark(kind, text, keys, source.path)
        generated = with_slots(kind, marked, meaning, slots)
        configs.append(Config(name, "name" in fields, source, generated, kind, text, keys))
    return configs


def with_slots(kind: str, text: str, meaning: str, slots: list[Any]) -> Generated:
    """From texts that have a marker for each slot."""
    entry = Generated(text=_split(text, QUOTES[kind]), meaning=_split(meaning, '"'), slots=slots)
    if kind == "ini":
        return {**entry, "untyped": True, "continuation": config_ini.continuation(text)}
    return entry


def _split(text: str, quote: str) -> list[str | int]:
    parts = re.split(rf"{quote}{SLOT}(\d+){quote}", text)
    return [int(part) if index % 2 else part for index, part in enumerate(parts)]


def _flattened(values: Mapping[str, Any]) -> list[tuple[str, Any]]:
    found = []
    for key, value in values.items():
        if isinstance(value, Mapping) and list(value.values()) == [None]:
            raise Problem(f"config.set.{key} was read as a mapping.", f'Quote it: "{{{next(iter(value))}}}".')
        inner = _flattened(value) if isinstance(value, Mapping) else None
        found += [(str(key), value)] if inner is None else [(f"{key}.{rest}", one) for rest, one in inner]
    return found


def _check_values(slot: Template, kind: str, axes: list[Axis], where: str) -> None:
    is_whole = len(slot) == 3 and slot[0] == slot[2] == ""
    literals = [value for name in slot[1::2] for value in sweeps.listed_values(axes, name)]
    if kind != "ini":
        if not is_whole:
            literals = [f'"{slot[0]}"'] if len(slot) == 1 else []
        for value in literals:
            if EXPONENT.fullmatch(value):
                cause = f"{where} would get the text {value}, since YAML does not read that as a number."
                raise Problem(cause, "Write it with a point and a signed exponent, as in 1.0e-3.")
        return
    for text in [*map(text_of, literals), f"x{'x'.join(slot[::2])}x"]:
        first, *more = lines = text.split("\n")
        is_trimmed = any(line != line.strip() for line in lines) or (bool(more) and not more[-1])
        if is_trimmed or "\r" in first or any(line.startswith(("#", ";")) or "\r" in line for line in more):
            cause = f"{where} would get {text[:80]!r}, which an INI file cannot hold exactly."
            raise Problem(
                cause, "Remove the spaces and comment signs at its lines' ends, or pass it in `command`."
            )
