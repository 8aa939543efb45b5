"""Dataclasses that cross between the controller and a host, as JSON that names their class."""

from __future__ import annotations

import json
from dataclasses import fields
from typing import Any

# Not "@class", which users' own JSON often has.
CLASS_KEY = "@meshfleet.class"
_classes: dict[str, type[Message]] = {}


class Message:
    """The base of such a dataclass. Its fields hold what JSON can, and further messages."""

    def __init_subclass__(cls) -> None:
        _classes[_name(cls)] = cls


def dumps(value: object) -> str:
    return json.dumps(value, default=_encode)


def loads(text: str) -> Any:
    """It makes nothing but messages, whatever a host sends."""
    return json.loads(text, object_hook=_decode)


def _encode(message: Any) -> dict[str, Any]:
    if not isinstance(message, Message):
        raise TypeError(f"{type(message).__name__} is not a Message")
    # A subclass that adds no fields, such as a special Problem, may be unknown at the other end.
    cls: Any = next(base for base in type(message).__mro__ if "__dataclass_fields__" in vars(base))
    return {CLASS_KEY: _name(cls), **{field.name: getattr(message, field.name) for field in fields(cls)}}


def _decode(values: dict[str, Any]) -> object:
    return _classes[values.pop(CLASS_KEY)](**values) if CLASS_KEY in values else values


def _name(cls: type) -> str:
    return f"{cls.__module__.rpartition('.module_utils.')[2]}.{cls.__name__}"
